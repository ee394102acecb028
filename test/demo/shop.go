package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/log"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

// operation is what a service does for each order.
type operation struct {
	*service
	name    string
	kind    trace.SpanKind
	typical time.Duration
	// peer names what it calls, if that sends no spans itself.
	peer  []attribute.KeyValue
	calls []*operation
	// failure is how it fails now and then, if it does.
	failure string
	// isFragile says that it is the one which fails in the incident.
	isFragile bool
}

const ms = time.Millisecond

// newShop returns the operation that takes an order, and all the services.
func newShop() (*operation, []*service) {
	checkout, stock := &service{name: "checkout"}, &service{name: "stock"}
	payment, mail := &service{name: "payment"}, &service{name: "mail"}
	text := attribute.String
	queue := []attribute.KeyValue{text("messaging.system", "kafka"), text("messaging.destination.name", "orders")}
	entry := &operation{service: checkout, name: "POST /orders", kind: trace.SpanKindServer, typical: 5 * ms}
	entry.calls = []*operation{
		{
			service: stock, name: "reserve items", kind: trace.SpanKindServer, typical: 8 * ms,
			failure: "item is out of stock",
			calls: []*operation{{
				service: stock, name: "UPDATE items", kind: trace.SpanKindClient, typical: 4 * ms,
				peer: []attribute.KeyValue{text("db.system.name", "postgresql"), text("db.namespace", "stock")},
			}},
		},
		{
			service: payment, name: "charge card", kind: trace.SpanKindServer, typical: 6 * ms,
			failure: "card declined",
			calls: []*operation{{
				service: payment, name: "POST /authorize", kind: trace.SpanKindClient, typical: 70 * ms,
				peer: []attribute.KeyValue{text("peer.service", "bank")}, isFragile: true,
			}},
		},
		{
			service: checkout, name: "send orders", kind: trace.SpanKindProducer, typical: 2 * ms, peer: queue,
			calls: []*operation{{
				service: mail, name: "mail receipt", kind: trace.SpanKindConsumer, typical: 15 * ms, peer: queue,
			}},
		},
	}
	return entry, []*service{checkout, stock, payment, mail}
}

type order struct {
	user       string
	attributes []attribute.KeyValue
	// isDoomed says that the incident makes it fail.
	isDoomed bool
}

// newOrder makes up one. During the incident, the bank answers for few of one network's cards.
func newOrder(isDuringIncident bool) order {
	pick := func(values ...string) string { return values[rand.IntN(len(values))] }
	user, network := fmt.Sprint("user-", rand.IntN(400)), pick("visa", "visa", "mastercard", "amex")
	return order{
		user: user, isDoomed: isDuringIncident && network == "amex" && rand.IntN(10) > 0,
		attributes: []attribute.KeyValue{
			attribute.String("user.id", user), attribute.String("card.network", network),
			attribute.String("region", pick("eu-west", "us-east", "ap-south")),
		},
	}
}

// serve plays one call that begins at start. It returns when that ends, and why it has failed if it has.
func (op *operation) serve(ctx context.Context, start time.Time, o order) (end time.Time, err error) {
	ctx, span := op.tracer.Start(ctx, op.name, trace.WithTimestamp(start), trace.WithSpanKind(op.kind),
		trace.WithAttributes(o.attributes...), trace.WithAttributes(op.peer...))
	end = start.Add(time.Duration((0.4 + 0.6*rand.ExpFloat64()) * float64(op.typical)))
	for i := 0; i < len(op.calls) && err == nil; i++ {
		end, err = op.calls[i].serve(ctx, end, o)
	}
	isRequest := op.kind == trace.SpanKindServer || op.kind == trace.SpanKindConsumer
	switch {
	case op.isFragile && o.isDoomed:
		end, err = op.timeOut(ctx, end, o)
	case err != nil:
		op.log(ctx, end, log.SeverityWarn, o, fmt.Sprintf("%s given up for %s", op.name, o.user))
	case op.failure != "" && rand.IntN(oneFailureIn) == 0:
		err = errors.New(op.failure)
		op.log(ctx, end, log.SeverityError, o, op.failure)
	case isRequest:
		op.log(ctx, end, log.SeverityInfo, o, fmt.Sprintf("%s done for %s", op.name, o.user))
	}
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
	}
	if isRequest {
		op.duration.Record(ctx, end.Sub(start).Seconds(), metric.WithAttributes(attribute.Bool("failed", err != nil)))
	}
	span.End(trace.WithTimestamp(end))
	return end, err
}

// oneFailureIn is how seldom an operation fails outside the incident.
const oneFailureIn = 50

func (op *operation) timeOut(ctx context.Context, start time.Time, o order) (end time.Time, err error) {
	patience := 900*ms + rand.N(200*ms)
	op.log(ctx, start.Add(patience), log.SeverityWarn, o,
		fmt.Sprintf("no answer from 10.4.0.%d after %dms, trying again", 10+rand.IntN(3), patience/ms))
	end, err = start.Add(2*patience), errors.New("the bank did not answer")
	op.log(ctx, end, log.SeverityError, o,
		fmt.Sprintf("the bank did not answer for %s within %dms", o.user, 2*patience/ms))
	trace.SpanFromContext(ctx).AddEvent("exception", trace.WithTimestamp(end), trace.WithAttributes(
		attribute.String("exception.type", "TimeoutError"), attribute.String("exception.message", err.Error()),
		attribute.String("exception.stacktrace", "bank.(*Client).Authorize\n\tbank/client.go:88\n"+
			"payment.Charge\n\tpayment/charge.go:41")))
	return end, err
}

// plot is what the shop goes through.
type plot struct {
	// start may be in the past, which is then played at once. End is zero for a shop that stays open.
	start, incident, end time.Time
	// pause is the usual time between two orders.
	pause time.Duration
	// caughtUp is called once the past has been sent.
	caughtUp func()
}

// runShop plays orders until the plot or the context ends.
func runShop(ctx context.Context, p plot) (err error) {
	entry, services := newShop()
	for _, s := range services {
		if err := s.connect(ctx, p.start); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.shutdown(ctx)) }()
	}
	export := func(at time.Time) (err error) {
		for _, s := range services {
			err = errors.Join(err, s.export(ctx, at))
		}
		return err
	}
	now, exported, caughtUp := p.start, p.start, sync.OnceFunc(p.caughtUp)
	for ; ctx.Err() == nil && err == nil && (p.end.IsZero() || now.Before(p.end)); now = now.Add(rand.N(2 * p.pause)) {
		exportEvery := 30 * time.Second
		if time.Until(now) > 0 {
			caughtUp()
			time.Sleep(time.Until(now))
			exportEvery = 2 * time.Second
		}
		_, _ = entry.serve(ctx, now, newOrder(!p.incident.IsZero() && now.After(p.incident)))
		if now.Sub(exported) >= exportEvery {
			exported, err = now, export(now)
		}
	}
	return errors.Join(err, export(now))
}
