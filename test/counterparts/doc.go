// Package counterparts sends the same telemetry to a lake and to a real Prometheus or Jaeger, and compares their
// answers with those of `lakehouse serve`. The script run builds them; without it the tests are skipped.
//
// The script run-alertmanager runs the one test that follows an error to a page.
package counterparts
