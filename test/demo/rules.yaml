groups:
  - name: shop
    interval: 15s
    rules:
      - alert: HighErrorRatio
        expr: |
          sum by (job) (rate(shop_request_duration_seconds_count{failed="true"}[5m]))
            / sum by (job) (rate(shop_request_duration_seconds_count[5m])) > 0.1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.job }} fails {{ $value | humanizePercentage }} of its requests."
