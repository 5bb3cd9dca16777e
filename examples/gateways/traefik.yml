# Run: traefik --entrypoints.web.address=127.0.0.1:8000 --providers.file.filename=traefik.yml
http:
  middlewares:
    # A trusted load balancer passes these on from its clients, who could then name another page than they get.
    real-request:
      headers:
        customRequestHeaders:
          X-Forwarded-Method: ""
          X-Forwarded-Host: ""
          X-Forwarded-Uri: ""
    sluicegate:
      forwardAuth:
        address: http://127.0.0.1:8080/v1/auth
        # This passes on X-Forwarded-For, which the entry point keeps only from its trustedIPs.
        trustForwardHeader: true
  routers:
    app:
      rule: PathPrefix(`/`)
      middlewares: [real-request, sluicegate]
      service: app
  services:
    app:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
