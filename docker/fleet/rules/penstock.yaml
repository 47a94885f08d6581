# The rules of docker/fleet/compose.yaml. Both instances reload them when you save.
upstream: http://api:3000

store:
  redis: redis://redis:6379

rules:
  # Five requests at once, then one every five seconds, through either instance.
  - name: everyone
    limit_by: ip
    strategy: token_bucket
    limit: 12
    interval: 1m
    bucket_size: 5
