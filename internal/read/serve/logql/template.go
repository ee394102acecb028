package logql

import (
	"slices"
	"strconv"
	"text/template"
	"text/template/parse"
)

// lineTemplate is that of line_format or label_format.
//
// Package template cannot be stopped, and has no limits. So each function is wrapped in one that pays for its
// arguments and its result, and calls of two more functions are put into the tree: see formatter.
type lineTemplate struct {
	tree *parse.Tree
	Needs
	calls map[string]bool // the names of its functions
}

// The functions that are put into a tree. The parser does not know them, so no query can call them.
const (
	// payFunction passes a value on.
	payFunction = "__pay__"
	// loopFunction takes the number of nodes in a loop's body.
	loopFunction = "__loop__"
)

// knownFunctions only lends its names to the parser.
var knownFunctions = new(formatter).functions()

func (p *parser) template(stage string) *lineTemplate {
	t := &lineTemplate{calls: map[string]bool{}}
	parsed, err := template.New(stage).Funcs(knownFunctions).Parse(p.text())
	switch {
	case err != nil:
		p.fail("the template of %s is wrong: %.200v", stage, err)
	case len(parsed.Templates()) > 1:
		p.refuse(`"define" or "block" in a template`)
	default:
		t.tree = parsed.Tree
		(&inspection{parser: p, lineTemplate: t}).visit(t.tree.Root)
	}
	return t
}

// inspection finds out what a template needs, and makes it pay for what it does.
type inspection struct {
	parser *parser
	*lineTemplate
	nodes int
	// hasOtherDot says that a with or a range has set the dot, so a field may be a method and not a label.
	hasOtherDot bool
}

func (in *inspection) visit(node parse.Node) {
	in.nodes++
	switch node := node.(type) {
	case *parse.ListNode:
		for i := 0; node != nil && i < len(node.Nodes); i++ {
			in.visit(node.Nodes[i])
		}
	case *parse.ActionNode:
		in.visit(node.Pipe)
	case *parse.IfNode:
		in.visitBranch(&node.BranchNode)
	case *parse.WithNode:
		in.visitBranch(&node.BranchNode)
	case *parse.RangeNode:
		in.visitLoop(node)
	case *parse.PipeNode:
		in.visitPipe(node)
	case *parse.TemplateNode:
		in.parser.refuse(`"template" or "block" in a template`)
	case *parse.IdentifierNode:
		in.calls[node.Ident] = true
		in.Line = in.Line || node.Ident == "__line__"
		in.Time = in.Time || node.Ident == "__timestamp__" || node.Ident == "now"
	case *parse.DotNode:
		in.AllLabels = true
	case *parse.FieldNode:
		in.Labels = append(in.Labels, node.Ident[0])
		if in.checkMethods(node.Ident[1:]); in.hasOtherDot {
			in.checkMethods(node.Ident[:1])
		}
	case *parse.VariableNode:
		in.AllLabels = in.AllLabels || node.Ident[0] == "$"
		in.checkMethods(node.Ident[1:])
	case *parse.ChainNode:
		in.visit(node.Node)
		in.checkMethods(node.Field)
	}
}

func (in *inspection) visitBranch(node *parse.BranchNode) {
	in.visit(node.Pipe)
	outer := in.hasOtherDot
	in.hasOtherDot = outer || node.NodeType != parse.NodeIf
	in.visit(node.List)
	in.hasOtherDot = outer
	in.visit(node.ElseList)
}

// visitLoop also pays for what the loop goes over, since a map is sorted before the first turn.
func (in *inspection) visitLoop(node *parse.RangeNode) {
	before := in.nodes
	in.visitBranch(&node.BranchNode)
	node.Pipe.Cmds = append(node.Pipe.Cmds, in.call(payFunction))
	size := in.nodes - before
	count := &parse.NumberNode{NodeType: parse.NodeNumber, IsInt: true, Int64: int64(size), Text: strconv.Itoa(size)}
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Cmds: []*parse.CommandNode{in.call(loopFunction, count)}}
	turn := &parse.ActionNode{NodeType: parse.NodeAction, Pipe: pipe}
	node.List.Nodes = slices.Insert(node.List.Nodes, 0, parse.Node(turn))
}

// visitPipe pays for the result of each method that takes an argument, such as a time's Format.
func (in *inspection) visitPipe(node *parse.PipeNode) {
	var commands []*parse.CommandNode
	for i, command := range node.Cmds {
		for _, argument := range command.Args {
			in.visit(argument)
		}
		commands = append(commands, command)
		if command.Args[0].Type() != parse.NodeIdentifier && (i > 0 || len(command.Args) > 1) {
			commands = append(commands, in.call(payFunction))
		}
	}
	node.Cmds = commands
}

func (in *inspection) call(function string, arguments ...parse.Node) *parse.CommandNode {
	in.calls[function] = true
	name := parse.NewIdentifier(function).SetTree(in.tree)
	return &parse.CommandNode{NodeType: parse.NodeCommand, Args: append([]parse.Node{name}, arguments...)}
}

func (in *inspection) checkMethods(names []string) {
	for _, name := range names {
		if name == "Local" {
			in.parser.refuse("Local, which is the server's time zone,")
		}
	}
}
