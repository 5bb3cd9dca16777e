# Limits that change while the service runs.
module Sluicegate
  # What both kinds of limiter have. An override is for exactly one of `key`, `network`, `prefix` and `all`.
  module Overrides
    # Gives those keys another limit, in every process, for `duration` or else until it is removed.
    def set_override(limit, key: nil, network: nil, prefix: nil, all: false, duration: nil, note: nil)
      kind, pattern = __target(key, network, prefix, all)
      Native.override_set(__handle, kind, pattern, limit.is_a?(Integer) ? limit.to_s : limit, duration, note)
    end

    # Removes the override of exactly those keys, and says whether there was one.
    def remove_override(key: nil, network: nil, prefix: nil, all: false)
      kind, pattern = __target(key, network, prefix, all)
      Native.override_remove(__handle, kind, pattern)
    end

    def overrides
      Native.override_list(__handle).map { |fields| Override.new(fields) }
    end

    def __target(key, network, prefix, all)
      unless [true, false, nil].include?(all)
        raise ConfigError, "all must be true or false, not #{all.inspect}"
      end

      given = [[:key, key], [:network, network], [:prefix, prefix]].reject { |pair| pair.last.nil? }
      given << [:all, ''] if all
      return given.first if given.size == 1

      names = given.empty? ? 'none' : given.map(&:first).join(' and ')
      raise ConfigError, "give exactly one of key:, network:, prefix: and all: true, not #{names}"
    end
  end

  # mruby loads files in the order of their names, so the two classes come before this module.
  [Limiter, InFlightLimiter].each { |limiter| limiter.include(Overrides) }
end
