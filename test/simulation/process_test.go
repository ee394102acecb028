package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

var errInjected = errors.New("injected fault")

// dice is one actor's or process's source of chance.
type dice struct {
	mu  sync.Mutex
	rng *rand.Rand
}

func newDice(seed uint64, owner string) *dice {
	return &dice{rng: rand.New(rand.NewPCG(seed, xxh3.HashString(owner)))}
}

func (d *dice) n(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rng.IntN(n)
}

func (d *dice) oneIn(n int) bool                             { return d.n(n) == 0 }
func (d *dice) duration(longest time.Duration) time.Duration { return time.Duration(d.n(int(longest))) }

func pick[T any](d *dice, choices ...T) T { return choices[d.n(len(choices))] }

// process is one life of a program. Once it has died, nothing that it does has any effect.
type process struct {
	*dice
	world *world
	name  string
	disk  vfs.FS
	ctx   context.Context
	kill  context.CancelFunc
}

func (p *process) dead() bool { return p.ctx.Err() != nil }

// Fill implements chance.Source.
func (p *process) Fill(data []byte) {
	for i := range data {
		data[i] = byte(p.n(256))
	}
}

// Yield implements chance.Source.
func (p *process) Yield(name string) { p.awaitTurn(name, 5*time.Millisecond) }

func (p *process) awaitTurn(name string, longest time.Duration) {
	if !p.dead() {
		p.world.awaitTurn(p.name+name, longest)
	}
}

// awaitTurn sleeps until a moment at which no goroutine of another name wakes.
func (w *world) awaitTurn(name string, longest time.Duration) {
	time.Sleep(1 + time.Duration(xxh3.HashStringSeed(name, w.seed^uint64(time.Now().UnixNano()))%uint64(longest)))
}

// sleep reports whether the process is still alive afterwards.
func (p *process) sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	case <-p.ctx.Done():
	}
	return !p.dead()
}

// machine is a disk and the processes that use it.
type machine struct {
	mu      sync.Mutex
	disk    *vfs.Memory
	power   context.Context
	cut     context.CancelFunc
	running int
}

func newMachine() *machine {
	m := &machine{disk: vfs.NewMemory()}
	m.power, m.cut = context.WithCancel(context.Background())
	return m
}

// actor starts one program again and again on its machine.
type actor struct {
	*dice
	world   *world
	name    string
	machine *machine
	lives   int
	skew    time.Duration // how far its clock is ahead
}

// live runs one process. If it dies, that may have been a power cut.
func (a *actor) live(program func(*process)) {
	var p *process
	for p == nil {
		a.world.awaitTurn(a.name, time.Second)
		p = a.boot()
	}
	program(p)
	died := p.dead()
	p.kill()
	time.Sleep(a.world.latency) // Its goroutines all wake, and find it dead.
	a.world.awaitTurn(a.name, time.Second)

	m := a.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	if died && a.oneIn(2) {
		m.cut()
	}
	m.running--
	if m.running == 0 && m.power.Err() != nil {
		m.disk = m.disk.AfterPowerCut(func(unsynced int) int { return a.n(2) * a.n(unsynced+1) })
		m.power, m.cut = context.WithCancel(context.Background())
	}
}

// boot returns nil while the power is off.
func (a *actor) boot() *process {
	m := a.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.power.Err() != nil {
		return nil
	}
	m.running++
	a.lives++
	p := &process{world: a.world, name: fmt.Sprint(a.name, "#", a.lives)}
	p.dice, p.disk = newDice(a.world.seed, p.name), faultyFS{m.disk, p}
	p.ctx, p.kill = context.WithCancel(chance.WithSkew(chance.With(m.power, p), a.skew))
	return p
}
