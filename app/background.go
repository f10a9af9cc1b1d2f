package app

import "sync"

// background runs named tasks, each one at a time. Asking for a task that is
// running makes it run once more afterwards, however often it is asked for.
type background struct {
	mu      sync.Mutex
	next    map[string]func() // A name is present while its task runs.
	stopped bool
	running sync.WaitGroup
}

func (b *background) start(name string, task func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped {
		return
	}
	if b.next == nil {
		b.next = map[string]func(){}
	}
	_, running := b.next[name]
	if b.next[name] = task; running {
		return
	}
	b.running.Go(func() {
		for task := b.take(name); task != nil; task = b.take(name) {
			task()
		}
	})
}

func (b *background) take(name string) func() {
	b.mu.Lock()
	defer b.mu.Unlock()
	task := b.next[name]
	if b.next[name] = nil; task == nil || b.stopped {
		delete(b.next, name)
		return nil
	}
	return task
}

// stop waits for the tasks that are running, and starts no more.
func (b *background) stop() {
	b.mu.Lock()
	b.stopped = true
	b.mu.Unlock()
	b.running.Wait()
}
