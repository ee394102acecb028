-- The macros that every session has. docs/guides/queries.md describes them.

-- Overloads would not do, since DuckDB cannot choose among them for an aggregate.
CREATE MACRO duration_ms(started, ended) AS CASE
    WHEN regexp_matches(typeof(started) || typeof(ended), 'TIMESTAMP|DATE')
        THEN (epoch_us(ended::TIMESTAMPTZ) - epoch_us(started::TIMESTAMPTZ)) / 1e3
    ELSE (ended::BIGINT - started::BIGINT) / 1e6
END;

-- SQL sorts NaN above every number, so it would pass any test for a large one.
CREATE MACRO attribute_number(attributes, key) AS nullif(try_cast(attributes[key] AS DOUBLE), 'NaN'::DOUBLE);

-- otel_restore ends in a JSON array with [place, key, text] for each attribute that an inner level hides.
CREATE MACRO lakehouse_hidden_values(key, restore) AS list_transform(
    list_filter(
        from_json(nullif(regexp_extract(restore, '^[^;]*;[^;]*;(.*)', 1), ''), '[["VARCHAR"]]'),
        lambda hidden: hidden[2] = key),
    lambda hidden: hidden[3]);

-- An event or a link is a JSON object. There an empty value is null, and as an attribute's text it is ''.
CREATE MACRO lakehouse_nested_values(key, objects) AS list_transform(
    list_filter(
        list_transform(objects, lambda o: from_json(o, '{"attributes": "MAP(VARCHAR, VARCHAR)"}').attributes),
        lambda found: map_contains(found, key)),
    lambda found: coalesce(found[key], ''));

-- It looks where --attr does: see internal/telemetry/match.
CREATE MACRO attribute_values(key, attributes, restore, events := []::VARCHAR[], links := []::VARCHAR[]) AS list_concat(
    map_extract(attributes, key),
    lakehouse_hidden_values(key, restore),
    lakehouse_nested_values(key, list_concat(events, links)));

-- A word is a run of letters, digits and _. An end of the sought text that is no such character needs no boundary.
CREATE MACRO has_word(text, word) AS regexp_matches(text, '(?i)'
    || if(regexp_matches(word, '^[\pL\p{Nd}_]'), '(?:^|[^\pL\p{Nd}_])', '')
    || regexp_escape(word)
    || if(regexp_matches(word, '[\pL\p{Nd}_]$'), '(?:$|[^\pL\p{Nd}_])', ''));

-- Finds the value of a rank among buckets in rising order. It gives the number of the bucket that holds
-- it, how many values that bucket has, and how many of those lie below it.
CREATE MACRO lakehouse_find_rank(rank, counts) AS list_reduce(
    list_transform(counts, lambda n, i: {'bucket': i, 'size': n::DOUBLE, 'below': 0::DOUBLE}),
    lambda found, later: CASE
        WHEN found.size > 0 AND found.below <= found.size THEN found
        ELSE {'bucket': later.bucket, 'size': later.size, 'below': found.below - found.size}
    END,
    {'bucket': 0::BIGINT, 'size': 0::DOUBLE, 'below': rank::DOUBLE});

-- Gives that in a list of one element, or of none if there is no such quantile. A macro has no variables,
-- so its callers name the element with a lambda.
CREATE MACRO lakehouse_find_quantile(q, counts) AS list_filter(
    [lakehouse_find_rank(q * list_sum(counts), counts)], lambda p: p.size > 0 AND q BETWEEN 0 AND 1);

-- As in Prometheus, values lie evenly within a bucket, the first bucket begins at 0, and the last has no width.
-- A histogram may spell out its infinite bounds, and that changes no quantile.
CREATE MACRO histogram_quantile(q, bounds, counts) AS list_transform(
    lakehouse_find_quantile(q, counts),
    lambda p: CASE
        WHEN list_contains(bounds::DOUBLE[], 'NaN'::DOUBLE) THEN NULL
        WHEN p.bucket > len(bounds) OR bounds[p.bucket] = 'Infinity'::DOUBLE
            THEN list_filter(bounds::DOUBLE[], lambda bound: isfinite(bound))[-1]
        WHEN bounds[p.bucket] = '-Infinity'::DOUBLE
            THEN list_filter(bounds::DOUBLE[], lambda bound: isfinite(bound))[1]
        WHEN p.bucket = 1 OR bounds[p.bucket - 1] = '-Infinity'::DOUBLE
            THEN least(bounds[p.bucket], bounds[p.bucket] * (p.below / p.size))
        ELSE bounds[p.bucket - 1] + (bounds[p.bucket] - bounds[p.bucket - 1]) * (p.below / p.size)
    END)[1];

-- The highest bucket of an exponential histogram ends at the greatest double, just short of 2^1024.
CREATE MACRO lakehouse_power_of_two(exponent) AS
    CASE WHEN exponent >= 1024 THEN 1.7976931348623157e308 ELSE pow(2, exponent) END;

-- The bucket of index i reaches from base^i to base^(i + 1), and values lie evenly on that scale.
-- In rising order, the negative buckets come backwards, then zero, and then the positive ones.
CREATE MACRO exponential_histogram_quantile(
    q, scale, zero_count, positive_offset, positive_counts, negative_offset := 0, negative_counts := []::BIGINT[]
) AS list_transform(
    lakehouse_find_quantile(q, list_concat(list_reverse(negative_counts), [coalesce(zero_count, 0)], positive_counts)),
    lambda p: list_transform([p.bucket - coalesce(len(negative_counts), 0) - 1], lambda from_zero: CASE
        WHEN from_zero > 0
            THEN lakehouse_power_of_two((positive_offset + from_zero - 1 + p.below / p.size) / pow(2, scale))
        WHEN from_zero < 0
            THEN -lakehouse_power_of_two((negative_offset - from_zero - p.below / p.size) / pow(2, scale))
        ELSE 0
    END)[1])[1];
