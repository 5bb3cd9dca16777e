module Sluicegate
  # Work that counts only if it fails, such as a login. It has failed if it is collected before it ends.
  class Attempt < Report
    __flags :allowed
    __fields :decision

    def initialize(decision, handle)
      super({ allowed: decision.allowed?, decision: decision })
      @handle = handle
    end

    # Gives the cost back. Only the first of `succeed` and `fail` does anything.
    def succeed
      Native.attempt_end(@handle, true)
    end

    # Keeps the cost. If that has used up a rule with `block=`, the block starts.
    def fail
      Native.attempt_end(@handle, false)
    end
  end
end
