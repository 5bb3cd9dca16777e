# Run: traefik --entrypoints.web.address=127.0.0.1:8000 --providers.file.filename=traefik.yml
http:
  middlewares:
    sluicegate:
      forwardAuth:
        address: http://127.0.0.1:8080/v1/auth
        # Traefik's entry point has already removed the forwarding headers of clients that it doesn't trust.
        trustForwardHeader: true
  routers:
    app:
      rule: PathPrefix(`/`)
      middlewares: [sluicegate]
      service: app
  services:
    app:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
