using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>Whether work may go ahead, and the slot that it holds. The library renews it until it is released.</summary>
/// <remarks>
/// Hold it with <c>using</c> or <c>await using</c> for as long as the work lasts: one that nothing refers to is
/// released when it is collected. It is safe to share between threads, and outlives its limiter.
/// </remarks>
public sealed class Lease : IDisposable, IAsyncDisposable
{
    private readonly NativeGrant _grant;

    // The library takes a freed handle for a lease that is over, so calls may race with a release, or follow one.
    private readonly LeaseHandle? _handle;

    internal Lease(string limiter, Grant grant) => (Limiter, _grant, _handle) = (limiter, grant.Fields, grant.Handle);

    /// <summary>Whether the work may go ahead: the reason is <see cref="Reason.Ok"/>, or the limiter is in shadow mode.</summary>
    public bool Allowed => _grant.Allowed != 0;

    /// <summary>Why; <see cref="Reason.TooLarge"/> is for a limit of 0. In shadow mode, what would have happened.</summary>
    public Reason Reason => (Reason)_grant.Reason;

    /// <summary>The key's limit: the limiter's, or that of an override.</summary>
    public long Limit => _grant.Limit;

    /// <summary>The key's free slots after the call.</summary>
    public long Remaining => _grant.Remaining;

    /// <summary>Whether the store failed, so that the answer came from the failure policy.</summary>
    public bool Degraded => _grant.Degraded != 0;

    /// <summary>The name of the limiter that decided.</summary>
    public string Limiter { get; }

    /// <summary>Starts the lease time afresh.</summary>
    /// <returns>
    /// False if the lease was refused or released, or has run out. If the store fails, whether the last renewal still holds.
    /// </returns>
    /// <exception cref="StoreException">The store failed under <see cref="OnError.Raise"/>.</exception>
    public bool Renew()
    {
        if (_handle is null)
        {
            return false;
        }

        Status.Check(Native.LeaseRenew(_handle.DangerousGetHandle(), out uint isLive, out nint error), error);
        GC.KeepAlive(_handle);
        return isLive != 0;
    }

    /// <inheritdoc cref="Renew"/>
    public ValueTask<bool> RenewAsync(CancellationToken cancellationToken = default) => _handle is null
        ? LocalCall.Run(this, static lease => lease.Renew(), cancellationToken)
        : RemoteCall.Renew(_handle, cancellationToken);

    /// <summary>
    /// Frees the slot. Doing so twice, late, or for a refused lease does nothing. A store's failure is no error: the
    /// library goes on trying.
    /// </summary>
    public void Release() => Dispose();

    /// <inheritdoc cref="Release"/>
    /// <remarks>It takes no token, since work that was cancelled must still free its slot.</remarks>
    public ValueTask ReleaseAsync() => DisposeAsync();

    /// <inheritdoc cref="Release"/>
    public void Dispose()
    {
        if (_handle is not null)
        {
            int status = Native.LeaseRelease(_handle.DangerousGetHandle(), out _, out nint error);
            _handle.Dispose();
            Status.Check(status, error);
        }
    }

    /// <inheritdoc cref="Release"/>
    public async ValueTask DisposeAsync()
    {
        if (_handle is not null)
        {
            Reply reply = await AsyncCall.Start(Operation.Release, _handle).ConfigureAwait(false);
            _handle.Dispose();
            reply.Checked();
        }
    }

    /// <summary>The fields, as a <see cref="Decision"/> shows its own.</summary>
    public override string ToString() =>
        $"Lease {{ Allowed = {Allowed}, Reason = {Reason}, Limit = {Limit}, Remaining = {Remaining}, Degraded = {Degraded}, Limiter = {Limiter} }}";
}
