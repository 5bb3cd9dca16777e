# Exact rate limits and in-flight limits. docs/reference/mruby.md is the manual.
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
      @fields = fields
    end

    def to_h
      @fields.dup
    end

    def inspect
      "#<#{self.class} #{@fields.map { |name, value| "#{name}=#{value.inspect}" }.join(', ')}>"
    end
  end
end
