package logql

import (
	"errors"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"text/template"
)

var numberFunctions = template.FuncMap{
	"int": func(value any) int { return int(toInt(value)) }, "float64": toFloat,
	"add":  folding(toInt, func(a, b int64) int64 { return a + b }),
	"sub":  folding(toInt, func(a, b int64) int64 { return a - b }),
	"mul":  folding(toInt, func(a, b int64) int64 { return a * b }),
	"div":  folding(toInt, func(a, b int64) int64 { return a / divisor(b) }),
	"mod":  folding(toInt, func(a, b int64) int64 { return a % divisor(b) }),
	"max":  folding(toInt, func(a, b int64) int64 { return max(a, b) }),
	"min":  folding(toInt, func(a, b int64) int64 { return min(a, b) }),
	"addf": folding(toFloat, inDecimal((*big.Rat).Add)), "subf": folding(toFloat, inDecimal((*big.Rat).Sub)),
	"mulf": folding(toFloat, inDecimal((*big.Rat).Mul)),
	"divf": folding(toFloat, func(a, b float64) float64 { return inDecimal((*big.Rat).Quo)(a, divisor(b)) }),
	"maxf": folding(toFloat, math.Max), "minf": folding(toFloat, math.Min),
	"ceil":  func(value any) float64 { return math.Ceil(toFloat(value)) },
	"floor": func(value any) float64 { return math.Floor(toFloat(value)) },
	"round": round, "bytes": readBytes, "duration": readSeconds, "duration_seconds": readSeconds,
}

// toFloat gives zero for what is no number.
func toFloat(given any) float64 {
	switch value := reflect.ValueOf(given); {
	case value.CanFloat():
		return value.Float()
	case value.CanInt():
		return float64(value.Int())
	case value.CanUint():
		return float64(value.Uint())
	case value.Kind() == reflect.String:
		number, _ := readNumber(value.String())
		return number
	case given == true:
		return 1
	}
	return 0
}

// toInt is exact for whole numbers that a float is too coarse for, such as nanoseconds.
func toInt(given any) int64 {
	value := reflect.ValueOf(given)
	if value.CanInt() {
		return value.Int()
	}
	if text, isText := given.(string); isText {
		if number, err := strconv.ParseInt(text, 10, 64); err == nil {
			return number
		}
	}
	return int64(toFloat(given))
}

func folding[T any](convert func(any) T, combine func(a, b T) T) func(any, ...any) T {
	return func(first any, others ...any) T {
		result := convert(first)
		for _, other := range others {
			result = combine(result, convert(other))
		}
		return result
	}
}

var errDivision = errors.New("division by zero")

func divisor[T int64 | float64](number T) T {
	if number == 0 {
		panic(errDivision) // Package template makes an error of it.
	}
	return number
}

// inDecimal computes with numbers as they are written, so that 0.1 and 0.2 add up to 0.3.
func inDecimal(operation func(result, a, b *big.Rat) *big.Rat) func(a, b float64) float64 {
	return func(a, b float64) float64 {
		x, isFinite := new(big.Rat).SetString(formatNumber(a))
		y, isAlsoFinite := new(big.Rat).SetString(formatNumber(b))
		if !isFinite || !isAlsoFinite {
			return math.NaN()
		}
		result, _ := operation(x, x, y).Float64()
		return result
	}
}

// round keeps so many decimals. It rounds away from zero from a half on, or from another share if one is given.
func round(value any, decimals int, from ...float64) float64 {
	scale, number := math.Pow10(decimals), toFloat(value)
	whole, share := math.Modf(math.Abs(number) * scale)
	if share >= append(from, 0.5)[0] {
		whole++
	}
	return math.Copysign(whole/scale, number)
}
