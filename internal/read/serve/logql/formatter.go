package logql

import (
	"errors"
	"fmt"
	"reflect"
	"text/template"
	"time"
)

// All the templates of a query share these bounds, for each log.
const (
	// They may read and make leastAllowance bytes of text, and allowancePerByte more for each byte of the log.
	leastAllowance, allowancePerByte = 1 << 20, 32
	// mostLoopNodes bounds the words and actions in loops, over all their turns.
	mostLoopNodes = 30_000
)

var (
	errTooMuchText  = errors.New("the templates handle too much text for one line")
	errTooManyTurns = errors.New("the templates' loops take too many turns for one line")
)

// formatter expands templates for one Entry, and so for one goroutine.
type formatter struct {
	entry *Entry
	bound map[*lineTemplate]*template.Template
	// labels are what a template sees as its dot.
	labels map[string]string
	output []byte

	// Once isStarted, these are left for the entry's present log.
	isStarted        bool
	bytes, loopNodes int

	patterns map[string]*pattern
	zones    map[string]*time.Location
}

func (t *lineTemplate) expand(e *Entry) (string, error) {
	if e.formatter == nil {
		e.formatter = &formatter{
			bound: map[*lineTemplate]*template.Template{}, labels: map[string]string{},
			patterns: map[string]*pattern{}, zones: map[string]*time.Location{},
		}
	}
	f := e.formatter
	f.use(e, t.Needs)
	if f.bound[t] == nil {
		f.bound[t] = f.bind(t)
	}
	if err := f.bound[t].Execute(f, f.labels); err != nil {
		for errors.Unwrap(err) != nil { // The wrappers quote the changed tree.
			err = errors.Unwrap(err)
		}
		return "", fmt.Errorf("%.200s", err.Error())
	}
	return string(f.output), nil
}

func (f *formatter) use(e *Entry, needs Needs) {
	if !f.isStarted {
		size := len(e.Line)
		for _, l := range e.Labels {
			size += len(l.Name) + len(l.Value)
		}
		f.isStarted, f.bytes, f.loopNodes = true, leastAllowance+allowancePerByte*size, mostLoopNodes
	}
	f.entry, f.output = e, f.output[:0]
	clear(f.labels)
	for _, name := range needs.Labels {
		if l, isFound := e.find(name); isFound {
			f.labels[name] = l.Value
		}
	}
	for i := 0; needs.AllLabels && i < len(e.Labels); i++ {
		f.labels[e.Labels[i].Name] = e.Labels[i].Value
	}
}

func (f *formatter) bind(t *lineTemplate) *template.Template {
	all, used := f.functions(), template.FuncMap{}
	all[payFunction], all[loopFunction] = func(value any) any { return value }, f.loop
	for name := range t.calls {
		if all[name] != nil { // The others, such as eq and index, make no text.
			used[name] = f.paying(reflect.ValueOf(all[name]))
		}
	}
	bound := template.New(t.tree.Name).Option("missingkey=zero").Funcs(used)
	bound.Tree = t.tree
	return bound
}

// Write takes a template's output.
func (f *formatter) Write(text []byte) (int, error) {
	if f.bytes -= len(text); f.bytes < 0 {
		return 0, errTooMuchText
	}
	f.output = append(f.output, text...)
	return len(text), nil
}

func (f *formatter) loop(nodes int) (string, error) {
	if f.loopNodes -= nodes; f.loopNodes < 0 {
		return "", errTooManyTurns
	}
	return "", nil
}

// afford stops a function that is about to make so many texts of some size, unless that much is left.
// Package template turns the panic of a function into an error.
func (f *formatter) afford(count, size int) {
	if float64(count)*float64(size) > float64(f.bytes) {
		panic(errTooMuchText)
	}
}

func (f *formatter) pay(bytes int) {
	f.afford(1, bytes)
	f.bytes -= bytes
}

// paying wraps a function. One whose result can be many times its arguments must also ask afford beforehand.
func (f *formatter) paying(function reflect.Value) any {
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		for _, argument := range arguments {
			f.pay(sizeOf(argument, f.bytes))
		}
		results := call(arguments)
		f.pay(sizeOf(results[0], f.bytes))
		return results
	}).Interface()
}

// sizeOf is about the length of a value as text. It stops once that is more than enough.
func sizeOf(value reflect.Value, enough int) (size int) {
	const perItem = 8
	switch value.Kind() {
	case reflect.String:
		return value.Len()
	case reflect.Interface:
		return sizeOf(value.Elem(), enough)
	case reflect.Slice:
		for i := 0; i < value.Len() && size <= enough; i++ {
			size += perItem + sizeOf(value.Index(i), enough-size)
		}
	case reflect.Map:
		for entries := value.MapRange(); size <= enough && entries.Next(); {
			size += perItem + entries.Key().Len() + sizeOf(entries.Value(), enough-size)
		}
	}
	return size
}
