module Sluicegate
  # This process's degraded decisions and, for a local store, how full it is.
  class Stats < Report
    __fields :degraded, :records, :bytes_used, :size
  end

  # What a store holds for one limiter's name and one key.
  class Record < Report
    __fields :blocked_until, :sections, :last_block, :overridden_by
  end

  # A record's usage under one algorithm and period.
  class Section < Report
    __flags :aligned, :stepped
    __fields :algorithm, :period, :used, :limit, :expires_at
  end

  # A limit that the store holds for some of a limiter's keys.
  class Override < Report
    __fields :kind, :pattern, :limit, :note, :set_at, :expires_at
  end

  # Where limiters keep their counts.
  class Store
    attr_reader :__handle

    def self.__from(store)
      store.is_a?(Store) ? store : new(store)
    end

    # With no URL, the one in SLUICEGATE_STORE, or else `shared://`.
    def initialize(url = nil)
      @__handle = Native.store_open(url)
    end

    # The URL without its options or password.
    def url
      Native.store_url(@__handle)
    end

    # Raises `StoreError` unless the store answers.
    def ping
      Native.store_ping(@__handle)
    end

    def stats
      Stats.new(Native.store_stats(@__handle))
    end

    # The other languages' `inspect`, a name that Ruby has taken.
    def inspect_record(name, key)
      fields = Native.store_inspect(@__handle, name, key)
      return unless fields

      fields[:sections].map! { |section| Section.new(section) }
      fields[:overridden_by] &&= Override.new(fields[:overridden_by])
      Record.new(fields)
    end

    # Moves a `clock=manual` store's time forward.
    def advance(seconds)
      Native.store_advance(@__handle, seconds)
    end

    # Sets a `clock=manual` store's time, in Unix microseconds.
    def time=(microseconds)
      Native.store_set_time(@__handle, microseconds)
    end
  end
end
