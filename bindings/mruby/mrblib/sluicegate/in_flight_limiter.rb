module Sluicegate
  # A slot that work holds, or the refusal of one. The library renews it until it is released or collected.
  class Lease < Report
    __flags :allowed, :degraded
    __fields :reason, :limiter, :limit, :remaining

    def initialize(fields, handle)
      super(fields)
      @handle = handle
    end

    # Starts the lease time afresh. False if the lease was refused or released, or has run out.
    def renew
      Native.lease_renew(@handle)
    end

    # Frees the slot. Doing so twice, late, or for a refused lease does nothing.
    def release
      Native.lease_release(@handle)
    end
  end

  # Caps how much work goes on at once for each key. Those of one name on one store count together.
  class InFlightLimiter
    attr_reader :name, :limit, :store, :__handle

    def initialize(name, limit, lease: nil, max_hold: nil, store: nil, shadow: false, on_error: nil)
      @store = Store.__from(store)
      @__handle = Native.in_flight_new(name, limit, @store.__handle, shadow, on_error, lease, max_hold)
      @name = name.to_s.dup.freeze
      @limit = limit.to_i
    end

    # Gives a lease, waiting up to `timeout` for a slot. With a block, holds the lease while that runs and
    # gives its value, or raises `LimitExceeded` in place of running it.
    def acquire(key, timeout: 0, &block)
      lease = __lease Native.in_flight_acquire(@__handle, key, timeout)
      return lease unless block # In mruby 3.1, `block_given?` is wrong in a method that has keywords.
      raise LimitExceeded, lease unless lease.allowed?

      begin
        yield lease
      ensure
        lease.release
      end
    end

    # Gives a lease that the process keeps under a request's id, until `release_for` in any interpreter.
    # Asking again with the same id and key takes no other slot.
    def acquire_for(id, key, timeout: 0)
      __lease Native.in_flight_acquire_for(@__handle, id, key, timeout)
    end

    # Releases what the request holds under this limiter's name. Gives how many leases its last key still
    # has, or nil if nothing was counted.
    def release_for(id)
      Native.in_flight_release_for(@__handle, id)
    end

    def __lease(answer)
      fields, handle = answer
      fields[:limiter] = @name
      Lease.new(fields, handle)
    end
  end
end
