module Sluicegate
  # One of a limiter's rules.
  class Rule < Report
    __flags :stepped
    __fields :text, :algorithm, :count, :period, :limit, :burst, :queue, :align, :anchor, :block, :block_max
  end

  # How much of one rule a key has used.
  class Usage < Report
    __fields :rule, :limit, :used, :remaining, :reset_after
  end

  # Applies rules to keys. Limiters of one name on one store count together, in any language.
  class Limiter
    attr_reader :name, :store, :__handle

    def initialize(name, rules, store: nil, shadow: false, on_error: nil)
      @store = Store.__from(store)
      @__handle = Native.limiter_new(name, rules, @store.__handle, shadow, on_error)
      @name = name.to_s.dup.freeze
      @shadow = shadow ? true : false
    end

    def shadow?
      @shadow
    end

    # Takes `cost` from every rule if it fits them all, else from none.
    def consume(key, cost = 1)
      __decision Native.limiter_consume(@__handle, key, cost)
    end

    # Says whether `consume` would be allowed, and changes nothing.
    def peek(key, cost = 1)
      __decision Native.limiter_peek(@__handle, key, cost)
    end

    # Takes `cost` whether or not it fits, for work that is already done.
    def charge(key, cost = 1)
      __decision Native.limiter_charge(@__handle, key, cost)
    end

    # Consumes, except that a bucket admits the call if its delay is at most `max_wait`.
    def reserve(key, cost = 1, max_wait: nil)
      __decision Native.limiter_reserve(@__handle, key, cost, max_wait)
    end

    # Sleeps until the call may go ahead, or refuses as soon as it is clear that `timeout` is not enough.
    def wait(key, cost = 1, timeout: nil)
      __decision Native.limiter_wait(@__handle, key, cost, timeout)
    end

    # Begins an `Attempt` of cost 1, as `Sluicegate.attempt_all` does.
    def attempt(key, &block)
      Sluicegate.attempt_all([[self, key]], &block)
    end

    # Gives back cost that was taken at `at`, a decision's; without it, the newest.
    def refund(key, cost = 1, at: nil)
      Native.limiter_refund(@__handle, key, cost, at)
    end

    # Refuses the key for `duration` from now. 0 lifts a block.
    def block(key, duration)
      Native.limiter_block(@__handle, key, duration)
    end

    # Forgets the key's usage and its block.
    def reset(key)
      Native.limiter_reset(@__handle, key)
    end

    def usage(key)
      Native.limiter_usage(@__handle, key).map { |fields| Usage.new(fields) }
    end

    def rules
      Native.limiter_rules(@__handle).map { |fields| Rule.new(fields) }
    end

    # Yields each live key, or each blocked one. Without a block, gives them as an Array.
    def keys(blocked: false, &block)
      all = block ? nil : []
      listing = Native.limiter_keys(@__handle, blocked)
      while (key = Native.keys_next(listing))
        all ? all << key : yield(key)
      end
      all
    end

    def __decision(answer)
      Decision.new(answer[0], answer[1], self)
    end
  end
end
