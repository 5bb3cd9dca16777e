- match: { prefix: /cost }
  route: { cluster: app }
  typed_per_filter_config:
    envoy.filters.http.ratelimit:
      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimitPerRoute
      rate_limits:
        - actions: [request_headers: { header_name: user, descriptor_key: user }]
          hits_addend: { format: "%REQ(cost)%" }
- match: { prefix: /refund }
  route: { cluster: app }
  typed_per_filter_config:
    envoy.filters.http.ratelimit:
      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimitPerRoute
      rate_limits:
        - actions: [request_headers: { header_name: user, descriptor_key: user }]
          hits_addend: { format: "%REQ(cost)%", is_negative_hits: true }
- match: { prefix: /afterwards }
  route: { cluster: app }
  typed_per_filter_config:
    envoy.filters.http.ratelimit:
      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimitPerRoute
      rate_limits:
        - actions: [request_headers: { header_name: user, descriptor_key: user }]
          hits_addend: { number: 0 }
        - actions: [request_headers: { header_name: user, descriptor_key: user }]
          hits_addend: { format: "%RESP(x-tokens)%" }
          apply_on_stream_done: true
- match: { prefix: /both }
  route:
    cluster: app
    rate_limits:
      - actions: [request_headers: { header_name: user, descriptor_key: user }]
      - actions: [request_headers: { header_name: team, descriptor_key: team }]
- match: { prefix: /own }
  route:
    cluster: app
    rate_limits:
      - actions: [request_headers: { header_name: user, descriptor_key: user }]
        limit: { dynamic_metadata: { metadata_key: { key: test, path: [key: limit] } } }
