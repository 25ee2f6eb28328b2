listen: 127.0.0.1:0
role: swe
rate_limit:
  requests_per_minute: 120
  burst: 20
audit:
  keep_days: 36500
team:
  max_asks: 3
  keep_days: 3650
