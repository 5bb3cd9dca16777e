using System.Globalization;
using Sluicegate.Interop;

namespace Sluicegate;

public sealed partial class InFlightLimiter
{
    private OverrideCalls OverrideCalls => new(() => Handle);

    /// <summary>
    /// Gives some keys another limit, in place of any override for the same target. It holds for every in-flight limiter of this name
    /// on the store: in this process at once, and in the others within a second.
    /// </summary>
    /// <param name="target">The keys.</param>
    /// <param name="limit">How many leases each key may have at once. The text <c>unlimited</c> means the most that the store takes.</param>
    /// <param name="duration">How long it lasts, from 1 ms to 366 days. By default, until it is removed.</param>
    /// <param name="note">Why it is set, in up to 256 bytes.</param>
    /// <exception cref="ConfigException">An argument is wrong.</exception>
    /// <exception cref="StoreException">The store failed, whatever the failure policy. The change may have been made.</exception>
    public void SetOverride(OverrideTarget target, long limit, TimeSpan? duration = null, string? note = null) =>
        SetOverride(target, limit.ToString(CultureInfo.InvariantCulture), duration, note);

    /// <inheritdoc cref="SetOverride(OverrideTarget, long, TimeSpan?, string)"/>
    public void SetOverride(OverrideTarget target, string limit, TimeSpan? duration = null, string? note = null) =>
        OverrideCalls.Set(target, limit, duration, note);

    /// <inheritdoc cref="SetOverride(OverrideTarget, long, TimeSpan?, string)"/>
    public ValueTask SetOverrideAsync(
        OverrideTarget target, long limit, TimeSpan? duration = null, string? note = null, CancellationToken cancellationToken = default) =>
        SetOverrideAsync(target, limit.ToString(CultureInfo.InvariantCulture), duration, note, cancellationToken);

    /// <inheritdoc cref="SetOverride(OverrideTarget, long, TimeSpan?, string)"/>
    public ValueTask SetOverrideAsync(
        OverrideTarget target, string limit, TimeSpan? duration = null, string? note = null, CancellationToken cancellationToken = default) =>
        OverrideCalls.SetAsync(target, limit, duration, note, cancellationToken);

    /// <inheritdoc cref="Limiter.RemoveOverride"/>
    public bool RemoveOverride(OverrideTarget target) => OverrideCalls.Remove(target);

    /// <inheritdoc cref="Limiter.RemoveOverride"/>
    public ValueTask<bool> RemoveOverrideAsync(OverrideTarget target, CancellationToken cancellationToken = default) =>
        OverrideCalls.RemoveAsync(target, cancellationToken);

    /// <inheritdoc cref="Limiter.GetOverrides"/>
    public IReadOnlyList<LimitOverride> GetOverrides() => OverrideCalls.List();

    /// <inheritdoc cref="Limiter.GetOverrides"/>
    public ValueTask<IReadOnlyList<LimitOverride>> GetOverridesAsync(CancellationToken cancellationToken = default) =>
        OverrideCalls.ListAsync(cancellationToken);
}
