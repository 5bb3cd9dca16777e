using System.Diagnostics.CodeAnalysis;
using System.Runtime.InteropServices;
using Sluicegate.Interop;

namespace Sluicegate.Http;

/// <summary>One limit on the requests of a <see cref="RateLimitHandler"/>. A limiter of either kind converts to this.</summary>
[SuppressMessage("Usage", "CA2225", Justification = "The constructors are the named conversions.")]
public sealed class ClientLimit
{
    private readonly Limiter? _rate;
    private readonly InFlightLimiter? _inFlight;

    /// <summary>A rate limit.</summary>
    public ClientLimit(Limiter limiter) => _rate = limiter ?? throw ConfigException.Null("the limiter");

    /// <summary>An in-flight limit. A request holds its slot until its response's body is read to its end, or disposed.</summary>
    public ClientLimit(InFlightLimiter limiter) => _inFlight = limiter ?? throw ConfigException.Null("the limiter");

    /// <summary>Whose limit it is. By default, and for null, the host's.</summary>
    public Func<HttpRequestMessage, string?>? Key { get; init; }

    /// <summary>The cost, or an estimate of it; 1 by default.</summary>
    public Func<HttpRequestMessage, ValueTask<long>>? Cost { get; init; }

    /// <summary>Gives the real cost, from a copy of each successful response that isn't an event stream. Null leaves the estimate.</summary>
    public Func<HttpResponseMessage, ValueTask<long?>>? Settle { get; init; }

    internal bool IsInFlight => _inFlight is not null;

    internal string Name => _rate?.Name ?? _inFlight!.Name;

    /// <summary>A rate limit.</summary>
    public static implicit operator ClientLimit(Limiter limiter) => new(limiter);

    /// <summary>An in-flight limit.</summary>
    public static implicit operator ClientLimit(InFlightLimiter limiter) => new(limiter);

    internal Part ToPart(string? key, long cost) => new(
        (SafeHandle?)_rate?.Handle ?? _inFlight!.Handle, (_rate?.Store ?? _inFlight!.Store).IsRemote, key is null ? default(Key?) : (Key)key, cost, false);
}
