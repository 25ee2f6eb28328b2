package dispatch

import (
	"container/list"
	"context"
	"sync"
)

const (
	// Past this, input is not read until a request has started.
	mostWaitingBytes = 64 << 20
	waitingOverhead  = 1 << 10
)

// queue holds the requests that find every worker busy, so that what follows them is still read.
type queue struct {
	ctx context.Context

	mu           sync.Mutex
	changed      sync.Cond
	calls        lane
	others       lane // pings and answers, which wait for no call
	byKey        map[string]*request
	waitingBytes int
}

// lane runs mostInFlight requests at once, and the rest in their order.
type lane struct {
	running int
	waiting list.List
}

type request struct {
	ctx     context.Context // made when it is read, so that no cancellation comes too early
	cancel  context.CancelFunc
	message []byte
	key     string
	lane    *lane
	place   *list.Element // nil unless it waits
}

func newQueue(ctx context.Context) *queue {
	q := &queue{ctx: ctx, byKey: map[string]*request{}}
	q.changed.L = &q.mu
	context.AfterFunc(ctx, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.changed.Broadcast()
	})
	return q
}

// add returns the request if it may start now, and else keeps it.
func (q *queue) add(message []byte, key string, l *lane) *request {
	q.mu.Lock()
	defer q.mu.Unlock()
	for l.running == mostInFlight && q.waitingBytes >= mostWaitingBytes && q.ctx.Err() == nil {
		q.changed.Wait()
	}
	if q.ctx.Err() != nil {
		return nil
	}
	r := &request{message: message, key: key, lane: l}
	r.ctx, r.cancel = context.WithCancel(q.ctx)
	q.byKey[key] = r
	if l.running < mostInFlight {
		l.running++
		return r
	}
	r.place = l.waiting.PushBack(r)
	q.waitingBytes += len(message) + waitingOverhead
	return nil
}

// finish returns the request that takes the place of one that has ended, if any.
func (q *queue) finish(r *request) *request {
	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.changed.Broadcast()
	q.forget(r)
	first := r.lane.waiting.Front()
	if first == nil || q.ctx.Err() != nil {
		r.lane.running--
		return nil
	}
	next := first.Value.(*request)
	q.takeOut(next)
	return next
}

// cancel stops a request. One that still waits never starts, and gets no answer.
func (q *queue) cancel(key string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if r := q.byKey[key]; r != nil {
		q.forget(r)
		if r.place != nil {
			q.takeOut(r)
		}
	}
}

func (q *queue) forget(r *request) {
	r.cancel()
	if q.byKey[r.key] == r {
		delete(q.byKey, r.key)
	}
}

func (q *queue) takeOut(r *request) {
	r.lane.waiting.Remove(r.place)
	r.place = nil
	q.waitingBytes -= len(r.message) + waitingOverhead
}

// awaitStarted returns when no request waits, or the conversation is over.
func (q *queue) awaitStarted() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.waitingBytes > 0 && q.ctx.Err() == nil {
		q.changed.Wait()
	}
}

// awaitFinished returns when no request runs.
func (q *queue) awaitFinished() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.calls.running+q.others.running > 0 {
		q.changed.Wait()
	}
}
