module Sluicegate
  # Whether a call may go ahead, and what is left of the limit.
  class Decision < Report
    __flags :allowed, :degraded
    __fields :reason, :limiter, :rule, :limit, :remaining, :retry_after, :reset_after, :delay, :cost, :at,
             :index

    def initialize(fields, bytes, limiter)
      fields[:limiter] = limiter.name
      super(fields)
      @bytes = bytes
      @limiter_handle = limiter.__handle
    end

    # The response's headers by name, in the style `:ietf`, `:legacy` or `:both`.
    def headers(style = :ietf)
      headers = {}
      Native.decision_headers(@bytes, @limiter_handle, style).split("\r\n").each do |line|
        name, value = line.split(': ', 2)
        headers[name] = value
      end
      headers
    end
  end
end
