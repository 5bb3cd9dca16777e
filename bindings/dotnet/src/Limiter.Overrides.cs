using Sluicegate.Interop;

namespace Sluicegate;

public sealed partial class Limiter
{
    private OverrideCalls OverrideCalls => new(() => Handle);

    /// <summary>
    /// Gives some keys another limit, in place of any override for the same target. It holds for every limiter of this name on the
    /// store: in this process at once, and in the others within a second.
    /// </summary>
    /// <param name="target">The keys.</param>
    /// <param name="limit">Rule text, which replaces all of the rules. <c>unlimited</c> makes an allow-list, and <c>0/minute</c> a deny-list.</param>
    /// <param name="duration">How long it lasts, from 1 ms to 366 days. By default, until it is removed.</param>
    /// <param name="note">Why it is set, in up to 256 bytes.</param>
    /// <exception cref="ConfigException">An argument is wrong.</exception>
    /// <exception cref="StoreException">The store failed, whatever the failure policy. The change may have been made.</exception>
    public void SetOverride(OverrideTarget target, string limit, TimeSpan? duration = null, string? note = null) =>
        OverrideCalls.Set(target, limit, duration, note);

    /// <inheritdoc cref="SetOverride"/>
    public ValueTask SetOverrideAsync(
        OverrideTarget target, string limit, TimeSpan? duration = null, string? note = null, CancellationToken cancellationToken = default) =>
        OverrideCalls.SetAsync(target, limit, duration, note, cancellationToken);

    /// <summary>Removes the override of exactly that target.</summary>
    /// <returns>Whether there was one.</returns>
    /// <exception cref="StoreException">The store failed, whatever the failure policy. The change may have been made.</exception>
    public bool RemoveOverride(OverrideTarget target) => OverrideCalls.Remove(target);

    /// <inheritdoc cref="RemoveOverride"/>
    public ValueTask<bool> RemoveOverrideAsync(OverrideTarget target, CancellationToken cancellationToken = default) =>
        OverrideCalls.RemoveAsync(target, cancellationToken);

    /// <summary>The overrides that the store has for this limiter's name.</summary>
    /// <exception cref="StoreException">The store failed, whatever the failure policy.</exception>
    public IReadOnlyList<LimitOverride> GetOverrides() => OverrideCalls.List();

    /// <inheritdoc cref="GetOverrides"/>
    public ValueTask<IReadOnlyList<LimitOverride>> GetOverridesAsync(CancellationToken cancellationToken = default) =>
        OverrideCalls.ListAsync(cancellationToken);
}
