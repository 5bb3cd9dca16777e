using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>Whether a call may go ahead, and what is left of the limit.</summary>
public readonly record struct Decision
{
    private readonly Limiter? _limiter;
    private readonly NativeDecision _native;

    internal Decision(Limiter limiter, in NativeDecision native)
    {
        _limiter = limiter;
        _native = native;
    }

    /// <summary>Whether the call may go ahead: the reason is <see cref="Reason.Ok"/>, or the limiter is in shadow mode.</summary>
    public bool Allowed => _native.Allowed != 0;

    /// <summary>Why. In shadow mode, what would have happened.</summary>
    public Reason Reason => (Reason)_native.Reason;

    /// <summary>The deciding rule's position in <see cref="Limiter.Rules"/> or, for a key that is under an override, in the override's rules.</summary>
    public int Rule => (int)_native.Rule;

    /// <summary>The deciding rule's capacity.</summary>
    public long Limit => _native.Limit;

    /// <summary>What the deciding rule has left after the call; 0 when blocked.</summary>
    public long Remaining => _native.Remaining;

    /// <summary>The least wait after which the same call is allowed: zero if it was, and null if no wait helps.</summary>
    public TimeSpan? RetryAfter => _native.RetryAfter < 0 ? null : Microseconds.ToTimeSpan(_native.RetryAfter);

    /// <summary>The least wait until the deciding rule is unused, or a refusing block ends if later.</summary>
    public TimeSpan ResetAfter => Microseconds.ToTimeSpan(_native.ResetAfter);

    /// <summary>How long to hold an allowed call that a bucket has queued. A wait has already slept it.</summary>
    public TimeSpan Delay => Microseconds.ToTimeSpan(_native.Delay);

    /// <summary>What was taken: 0 for a refusal or a peek.</summary>
    public long Cost => _native.Cost;

    /// <summary>The store's time, in Unix microseconds: what <see cref="Limiter.Refund"/> takes.</summary>
    public long At => _native.At;

    /// <summary>Whether the store failed, so that the answer came from the <see cref="OnError">failure policy</see>.</summary>
    public bool Degraded => _native.Degraded != 0;

    /// <summary>The deciding item's position in a call over several; 0 for any other call.</summary>
    public int Index => (int)_native.Index;

    /// <summary>The name of the limiter that decided; empty for a default decision.</summary>
    public string Limiter => _limiter?.Name ?? "";

    /// <summary>The response headers for this decision, with <c>Retry-After</c> on a refusal.</summary>
    /// <exception cref="ObjectDisposedException">The limiter that decided has been disposed.</exception>
    public IReadOnlyList<KeyValuePair<string, string>> Headers(HeaderStyle style = HeaderStyle.Ietf)
    {
        Limiter limiter = _limiter
            ?? throw new InvalidOperationException("a default decision has no headers: get one from a limiter");
        Status.Check(
            Native.DecisionHeaders(_native, limiter.Handle, style.ToString(), out nint text, out nint error), error);
        return NativeText.TakeHeaders(text);
    }
}
