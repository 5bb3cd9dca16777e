# The calls that belong to no one limiter.
module Sluicegate
  class << self
    # Consumes from every item, `[limiter, key]` or `[limiter, key, cost]`, or from none.
    def consume_all(items)
      __decide(items) { |list| Native.items_consume(list) }
    end

    # `Limiter#wait` over the same items.
    def wait_all(items, timeout: nil)
      __decide(items) { |list| Native.items_wait(list, timeout) }
    end

    # Begins an `Attempt` on the same items. With a block, yields it, allowed or not, and gives the block's
    # value. The attempt has then failed unless the block has called `succeed`.
    def attempt_all(items, &block)
      answer = nil
      decision = __decide(items) { |list| answer = Native.items_attempt(list) }
      attempt = Attempt.new(decision, answer.last)
      return attempt unless block # In mruby 2.1, `block_given?` is wrong in `class << self`.

      begin
        yield attempt
      ensure
        attempt.fail
      end
    end

    # The key of the nearest address that isn't a trusted proxy's.
    def client_key(peer, forwarded_for = nil, trusted_proxies: nil)
      trusted_proxies = trusted_proxies.join(',') if trusted_proxies.is_a?(Array)
      Native.client_key(peer, forwarded_for, trusted_proxies)
    end

    # The metrics of all of this user's processes on this machine, in Prometheus's text format.
    def metrics
      Native.metrics
    end

    def __decide(items)
      raise ConfigError, "the items must be an Array, not #{items.inspect}" unless items.is_a?(Array)

      list = items.map { |item| __item(item) }
      fields, bytes = yield list
      Decision.new(fields, bytes, items[fields[:index]].first)
    end

    def __item(item)
      unless item.is_a?(Array) && item.first.is_a?(Limiter) && item.size.between?(2, 3)
        raise ConfigError, "an item must be [limiter, key] or [limiter, key, cost], not #{item.inspect}"
      end

      [item[0].__handle, item[1], item.size == 3 ? item[2] : 1]
    end
  end
end
