using System.Runtime.InteropServices;
using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>Caps how much work goes on at once for each key. Those of one name on one store count together, in any language.</summary>
/// <remarks>
/// Make one and keep it: it is safe to share between threads. A refusal is a <see cref="Lease"/> like any other.
/// A bad argument throws <see cref="ConfigException"/>, and takes nothing.
/// </remarks>
public sealed partial class InFlightLimiter : IDisposable
{
    private readonly InFlightLimiterHandle _handle;
    private readonly bool _ownsStore;

    /// <summary>Makes an in-flight limiter on the store that a URL names.</summary>
    /// <param name="name">1 to 128 printable ASCII characters.</param>
    /// <param name="limit">How many leases a key may have at once: from 0 to 10,000, or to 256 on Memcached.</param>
    /// <param name="store">The store's URL. By default <c>SLUICEGATE_STORE</c>, or else <c>shared://</c>.</param>
    /// <param name="lease">How long a dead or paused process keeps its slot, from 1 ms to 366 days. By default 30 seconds.</param>
    /// <param name="maxHold">How long the library goes on renewing a lease. By default, until it is released.</param>
    /// <param name="shadow">Count as usual, but allow every call at once.</param>
    /// <param name="onError">The failure policy, in place of the store's.</param>
    /// <exception cref="ConfigException">The name, the limit, a duration or the URL is wrong.</exception>
    /// <exception cref="StoreException">The store's file can't be used.</exception>
    /// <exception cref="DllNotFoundException">The native library can't be loaded.</exception>
    public InFlightLimiter(
        string name, long limit, string? store = null, TimeSpan? lease = null, TimeSpan? maxHold = null,
        bool shadow = false, OnError? onError = null)
    {
        Store = new Store(store);
        (Name, Limit, _ownsStore) = (name, limit, true);
        try
        {
            _handle = Create(lease, maxHold, shadow, onError);
        }
        catch
        {
            Store.Dispose();
            throw;
        }
    }

    /// <summary>Makes an in-flight limiter on an open store.</summary>
    /// <param name="name">1 to 128 printable ASCII characters.</param>
    /// <param name="limit">How many leases a key may have at once: from 0 to 10,000, or to 256 on Memcached.</param>
    /// <param name="store">The store. Disposing the limiter leaves it open.</param>
    /// <param name="lease">How long a dead or paused process keeps its slot, from 1 ms to 366 days. By default 30 seconds.</param>
    /// <param name="maxHold">How long the library goes on renewing a lease. By default, until it is released.</param>
    /// <param name="shadow">Count as usual, but allow every call at once.</param>
    /// <param name="onError">The failure policy, in place of the store's.</param>
    /// <exception cref="ConfigException">The name, the limit or a duration is wrong.</exception>
    public InFlightLimiter(
        string name, long limit, Store store, TimeSpan? lease = null, TimeSpan? maxHold = null,
        bool shadow = false, OnError? onError = null)
    {
        (Name, Limit, Store) = (name, limit, store ?? throw ConfigException.Null("the store"));
        _handle = Create(lease, maxHold, shadow, onError);
    }

    /// <summary>The name.</summary>
    public string Name { get; }

    /// <summary>How many leases a key may have at once, unless it is under an override.</summary>
    public long Limit { get; }

    /// <summary>The store.</summary>
    public Store Store { get; }

    internal InFlightLimiterHandle Handle
    {
        get
        {
            ObjectDisposedException.ThrowIf(_handle.IsClosed, this);
            return _handle;
        }
    }

    /// <summary>
    /// Takes one of the key's slots, waiting in turn up to <paramref name="timeout"/> for one.
    /// Under a manual clock it moves the clock instead.
    /// </summary>
    /// <param name="key">The key.</param>
    /// <param name="timeout">The longest wait; by default none. <see cref="Timeout.InfiniteTimeSpan"/> means 366 days.</param>
    /// <param name="cancellationToken">Ends the wait, and leaves no slot taken.</param>
    /// <param name="priority">Within a process, a higher one goes first.</param>
    /// <returns>A lease, which is a refusal unless it is <see cref="Lease.Allowed"/>.</returns>
    /// <exception cref="OperationCanceledException">The wait was cancelled.</exception>
    public Lease Acquire(Key key, TimeSpan timeout = default, CancellationToken cancellationToken = default, int priority = 0) =>
        Acquirer.Acquire(this, key, timeout, priority, cancellationToken);

    /// <inheritdoc cref="Acquire"/>
    public ValueTask<Lease> AcquireAsync(Key key, TimeSpan timeout = default, CancellationToken cancellationToken = default, int priority = 0) =>
        Acquirer.AcquireAsync(this, key, timeout, priority, cancellationToken);

    /// <summary>Closes the limiter, and its store if it opened that from a URL. Its leases go on.</summary>
    public void Dispose()
    {
        _handle.Dispose();
        if (_ownsStore)
        {
            Store.Dispose();
        }
    }

    /// <summary>The <see cref="Name"/>.</summary>
    public override string ToString() => Name;

    private unsafe InFlightLimiterHandle Create(TimeSpan? lease, TimeSpan? maxHold, bool shadow, OnError? onError)
    {
        string name = Setting.Required("the name", Name);
        long? bound = Microseconds.FromBound(maxHold);
        (long leaseTime, long holdTime) = (Microseconds.From(lease.GetValueOrDefault()), bound.GetValueOrDefault());
        var options = new NativeInFlightOptions
        {
            Shadow = shadow ? 1u : 0u,
            OnError = Marshal.StringToCoTaskMemUTF8(onError?.ToString()),
            Lease = lease is null ? null : &leaseTime,
            MaxHold = bound is null ? null : &holdTime,
        };
        try
        {
            Status.Check(
                Native.InFlightLimiterNew(name, Limit, Store.Handle, options, out InFlightLimiterHandle handle, out nint error), error);
            return handle;
        }
        finally
        {
            Marshal.FreeCoTaskMem(options.OnError);
        }
    }
}
