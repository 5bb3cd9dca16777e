framework:
    secret: example
    http_method_override: false
    router: { utf8: true }

services:
    limiter.api:
        class: Sluicegate\Symfony\RateLimiterFactory
        arguments:
            $config: { id: api, policy: token_bucket, limit: 5, rate: { interval: '1 minute' } }
            $store: '%env(default::SLUICEGATE_STORE)%'

    Sluicegate\Symfony\RateLimiterFactory $apiLimiter: '@limiter.api'

    App\HelloController:
        autowire: true
        tags: [controller.service_arguments]
