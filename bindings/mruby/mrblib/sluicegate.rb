# Exact rate limits and in-flight limits. docs/mruby.md is the manual.
#
# mruby can't hide a method, so `Native` and names that begin with `__` are the gem's own. Only mruby's core
# is used, for a web server's build may lack any other gem.
module Sluicegate
  # What every exception here descends from.
  class Error < StandardError; end

  # A rule, a URL or an argument is wrong. Nothing was counted.
  class ConfigError < Error; end

  # The store failed, and no failure policy answers for it.
  class StoreError < Error; end

  # A block was not run, because its lease was refused.
  class LimitExceeded < Error
    attr_reader :lease

    def initialize(lease)
      super("the in-flight limit of #{lease.limit} refused the call (#{lease.reason})")
      @lease = lease
    end
  end

  Native::DURATIONS = %i[retry_after reset_after delay period block].freeze

  # An answer's read-only fields. Only the gem makes one.
  # It is here because mruby loads this file before its subclasses' files.
  class Report
    def self.__fields(*names)
      names.each { |name| define_method(name) { @fields[name] } }
    end

    def self.__flags(*names)
      names.each { |name| define_method(:"#{name}?") { @fields[name] } }
    end

    def initialize(fields)
      Native::DURATIONS.each { |name| fields[name] /= 1e6 if fields[name] }
      @fields = fields
    end

    def to_h
      @fields.dup
    end

    def inspect
      "#<#{self.class} #{@fields.map { |name, value| "#{name}=#{value.inspect}" }.join(', ')}>"
    end
  end

  class << self
    # Consumes from every item, `[limiter, key]` or `[limiter, key, cost]`, or from none.
    def consume_all(items)
      __decide(items) { |list| Native.items_consume(list) }
    end

    # `Limiter#wait` over the same items.
    def wait_all(items, timeout: nil)
      __decide(items) { |list| Native.items_wait(list, timeout) }
    end

    # The key of the nearest address that isn't a trusted proxy's.
    def client_key(peer, forwarded_for = nil, trusted_proxies: nil)
      trusted_proxies = trusted_proxies.join(',') if trusted_proxies.is_a?(Array)
      Native.client_key(peer, forwarded_for, trusted_proxies)
    end

    def __decide(items)
      raise ConfigError, "the items must be an Array, not #{items.inspect}" unless items.is_a?(Array)

      list = items.map { |item| __item(item) }
      fields, bytes = yield list
      Decision.new(fields, bytes, list[fields[:index]].first)
    end

    def __item(item)
      unless item.is_a?(Array) && item.first.is_a?(Limiter) && item.size.between?(2, 3)
        raise ConfigError, "an item must be [limiter, key] or [limiter, key, cost], not #{item.inspect}"
      end

      [item[0].__handle, item[1], item.size == 3 ? item[2] : 1]
    end
  end
end
