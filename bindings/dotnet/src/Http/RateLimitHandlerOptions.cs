using Sluicegate.Interop;

namespace Sluicegate.Http;

/// <summary>The settings of a <see cref="RateLimitHandler"/>. Null is each one's default.</summary>
public sealed class RateLimitHandlerOptions
{
    /// <summary>How many times a request that the provider refuses is sent again; 2 by default.</summary>
    public int? Retries { get; init; }

    /// <summary>The longest pause that a provider can bring about; a minute by default.</summary>
    public TimeSpan? MaxPause { get; init; }

    /// <summary>How long a request may wait for room. By default it waits until it is cancelled, as by its client's own time-out.</summary>
    public TimeSpan? Timeout { get; init; }

    /// <summary>How much longer one request may take to arrive than another. By default 5% of each rule's period, up to 2 seconds.</summary>
    public TimeSpan? Margin { get; init; }

    /// <summary>Within a process, a higher one goes first.</summary>
    public int Priority { get; init; }

    internal OutboundOptions ToNative() => new(
        Retries,
        MaxPause is TimeSpan maxPause ? Microseconds.From(maxPause) : null,
        Microseconds.FromBound(Timeout),
        Margin is TimeSpan margin ? Microseconds.From(margin) : null,
        Priority);
}
