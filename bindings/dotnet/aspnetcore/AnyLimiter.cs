using System.Diagnostics.CodeAnalysis;
using System.Runtime.InteropServices;
using Sluicegate.Interop;

namespace Sluicegate.AspNetCore;

/// <summary>Pass a <see cref="Limiter"/> or an <see cref="InFlightLimiter"/>: each converts to this.</summary>
[SuppressMessage("Usage", "CA2225", Justification = "A cast is the only conversion that it needs.")]
public sealed class AnyLimiter
{
    private readonly InFlightLimiter? _inFlight;

    private AnyLimiter(Limiter? rate, InFlightLimiter? inFlight) => (Rate, _inFlight) = (rate, inFlight);

    internal Limiter? Rate { get; }

    internal Store Store => Rate?.Store ?? _inFlight!.Store;

    /// <summary>A rate limit.</summary>
    [return: NotNullIfNotNull(nameof(limiter))]
    public static implicit operator AnyLimiter?(Limiter? limiter) => limiter is null ? null : new(limiter, null);

    /// <summary>An in-flight limit.</summary>
    [return: NotNullIfNotNull(nameof(limiter))]
    public static implicit operator AnyLimiter?(InFlightLimiter? limiter) => limiter is null ? null : new(null, limiter);

    internal bool IsSameAs(AnyLimiter other) => Rate == other.Rate && _inFlight == other._inFlight;

    internal Part ToPart(string? key, long cost, bool perRoute = false) =>
        new((SafeHandle?)Rate?.Handle ?? _inFlight!.Handle, Store.IsRemote, key is null ? default(Key?) : (Key)key, cost, perRoute);
}
