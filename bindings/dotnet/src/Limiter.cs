using System.Collections.ObjectModel;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>Applies rules to keys. Limiters of one name on one store count together, in any language.</summary>
/// <remarks>
/// Make one and keep it: it is safe to share between threads. A refusal is a <see cref="Decision"/> like any other.
/// A bad argument throws <see cref="ConfigException"/>, and counts nothing.
/// </remarks>
public sealed partial class Limiter : IDisposable
{
    private readonly LimiterHandle _handle;
    private readonly bool _ownsStore;
    private IReadOnlyList<Rule>? _rules;

    /// <summary>Makes a limiter on the store that a URL names.</summary>
    /// <param name="name">1 to 128 printable ASCII characters.</param>
    /// <param name="rules">Rule text, such as <c>100/minute</c> or <c>10/s burst=50; 1000/day</c>.</param>
    /// <param name="store">The store's URL. By default <c>SLUICEGATE_STORE</c>, or else <c>shared://</c>.</param>
    /// <param name="shadow">Count as usual, but allow every call.</param>
    /// <param name="onError">The failure policy, in place of the store's.</param>
    /// <exception cref="ConfigException">The name, the rules or the URL is wrong.</exception>
    /// <exception cref="StoreException">The store's file can't be used.</exception>
    /// <exception cref="DllNotFoundException">The native library can't be loaded.</exception>
    public Limiter(string name, string rules, string? store = null, bool shadow = false, OnError? onError = null)
    {
        Store = new Store(store);
        (Name, Shadow, _ownsStore) = (name, shadow, true);
        try
        {
            _handle = Create(rules, onError);
        }
        catch
        {
            Store.Dispose();
            throw;
        }
    }

    /// <summary>Makes a limiter on an open store.</summary>
    /// <param name="name">1 to 128 printable ASCII characters.</param>
    /// <param name="rules">Rule text, such as <c>100/minute</c> or <c>10/s burst=50; 1000/day</c>.</param>
    /// <param name="store">The store. Disposing the limiter leaves it open.</param>
    /// <param name="shadow">Count as usual, but allow every call.</param>
    /// <param name="onError">The failure policy, in place of the store's.</param>
    /// <exception cref="ConfigException">The name or the rules are wrong.</exception>
    public Limiter(string name, string rules, Store store, bool shadow = false, OnError? onError = null)
        : this(name, rules, store, shadow, onError, label: null)
    {
    }

    /// <summary>Makes a limiter that headers call by a label, in place of its name.</summary>
    internal Limiter(string name, string rules, Store store, bool shadow, OnError? onError, string? label)
    {
        (Name, Shadow, Store) = (name, shadow, store ?? throw ConfigException.Null("the store"));
        _handle = Create(rules, onError, label);
    }

    /// <summary>The name.</summary>
    public string Name { get; }

    /// <summary>Whether it counts as usual but allows every call.</summary>
    public bool Shadow { get; }

    /// <summary>The store.</summary>
    public Store Store { get; }

    /// <summary>The limiter's own rules, in order; none for <c>unlimited</c>. An override doesn't change them.</summary>
    public IReadOnlyList<Rule> Rules => _rules ??= ReadRules();

    internal LimiterHandle Handle
    {
        get
        {
            ObjectDisposedException.ThrowIf(_handle.IsClosed, this);
            return _handle;
        }
    }

    /// <summary>
    /// Consumes from 1 to 16 different records of one store: from all of them, or from none.
    /// </summary>
    /// <returns>The deciding item's decision, with its <see cref="Decision.Index"/>.</returns>
    /// <example><c>Limiter.ConsumeAll([new(perUser, user), new(perAddress, address)])</c></example>
    public static Decision ConsumeAll(ReadOnlySpan<LimitItem> items) => NativeItems.Consume(items);

    /// <summary><see cref="Wait"/>, over the items of <see cref="ConsumeAll"/>.</summary>
    public static Decision WaitAll(
        ReadOnlySpan<LimitItem> items, TimeSpan? timeout = null, CancellationToken cancellationToken = default, int priority = 0) =>
        Waiter.Wait(items, timeout, priority, cancellationToken);

    /// <summary>Begins one attempt on the items of <see cref="ConsumeAll"/>: on all of them, or on none.</summary>
    public static Attempt AttemptAll(ReadOnlySpan<LimitItem> items) => NativeItems.Attempt(items);

    /// <summary>Takes <paramref name="cost"/> from every rule if it fits them all, else from none.</summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public Decision Consume(Key key, long cost = 1) => Call.Consume(this, key, cost);

    /// <summary>Says whether <see cref="Consume"/> would be allowed, and changes nothing.</summary>
    public Decision Peek(Key key, long cost = 1) => new Call(this, Operation.Peek, key, cost).Run();

    /// <summary>
    /// Like <see cref="Consume"/>, but a bucket admits the call if its <see cref="Decision.Delay"/> is at most
    /// <paramref name="maxWait"/>, however long the line; null has no bound. Never starts a block.
    /// </summary>
    public Decision Reserve(Key key, long cost = 1, TimeSpan? maxWait = null) =>
        new Call(this, Operation.Reserve, key, cost, Microseconds.FromTimeout(maxWait)).Run();

    /// <summary>
    /// Waits until it is the call's turn, or refuses as soon as it is clear that <paramref name="timeout"/> is not
    /// enough. Under a manual clock it moves the clock instead.
    /// </summary>
    /// <param name="key">The key.</param>
    /// <param name="cost">What to take.</param>
    /// <param name="timeout">The longest wait. Null and <see cref="Timeout.InfiniteTimeSpan"/> mean 366 days.</param>
    /// <param name="cancellationToken">Ends the wait, and leaves nothing counted.</param>
    /// <param name="priority">Within a process, a higher one goes first.</param>
    /// <exception cref="OperationCanceledException">The wait was cancelled.</exception>
    public Decision Wait(Key key, long cost = 1, TimeSpan? timeout = null, CancellationToken cancellationToken = default, int priority = 0) =>
        Waiter.Wait([new(this, key, cost)], timeout, priority, cancellationToken);

    /// <summary>
    /// Begins work that counts only if it fails, such as a login. It takes a cost of 1 at once, so that parallel guesses can't slip
    /// through, and starts no block.
    /// </summary>
    /// <returns>An attempt, which is a refusal unless it is <see cref="Attempt.Allowed"/>. Hold it with <c>using</c>.</returns>
    public Attempt Attempt(Key key) => AttemptAll([new(this, key)]);

    /// <summary>Takes <paramref name="cost"/> whether or not it fits, for work that is already done.</summary>
    public Decision Charge(Key key, long cost = 1) => new Call(this, Operation.Charge, key, cost).Run();

    /// <summary>Gives back cost, if it still counts.</summary>
    /// <param name="key">The key.</param>
    /// <param name="cost">What to give back.</param>
    /// <param name="at">The <see cref="Decision.At"/> of the call that took it. Without it, the newest usage goes.</param>
    public void Refund(Key key, long cost = 1, long? at = null) => Call.Refund(this, key, cost, at).Run();

    /// <summary>Refuses the key for <paramref name="duration"/> from now. Zero lifts a block.</summary>
    public void Block(Key key, TimeSpan duration) =>
        new Call(this, Operation.Block, key, 0, Microseconds.From(duration)).Run();

    /// <summary>Forgets the key's usage and its block.</summary>
    public void Reset(Key key) => new Call(this, Operation.Reset, key, 0).Run();

    /// <summary>How much of each rule the key has used. Under an override, these are the override's rules.</summary>
    public IReadOnlyList<RuleUsage> Usage(Key key)
    {
        byte[] bytes = key.ToArray();
        Status.Check(Native.LimiterUsage(Handle, bytes, (nuint)bytes.Length, out nint json, out nint error), error);
        return Report.Take(json, RuleUsage.ReadAll);
    }

    /// <summary>
    /// The live keys of this limiter's name, or only the <paramref name="blocked"/> ones, in no particular order.
    /// They are read from the store as you enumerate.
    /// </summary>
    /// <exception cref="StoreException">The store failed, or is Memcached, which can't list keys.</exception>
    public IEnumerable<Key> Keys(bool blocked = false)
    {
        using KeysHandle listing = StartListing(blocked);
        while (true)
        {
            Status.Check(Native.KeysNext(listing, out nint key, out nint error), error);
            if (key == 0)
            {
                yield break;
            }

            yield return NativeText.TakeBytes(key);
        }
    }

    /// <summary>Closes the limiter, and its store if it opened that from a URL. The counts stay in the store.</summary>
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

    private LimiterHandle Create(string rules, OnError? onError, string? label = null)
    {
        (string name, rules) = (Setting.Required("the name", Name), Setting.Required("the rule text", rules));
        var options = new NativeLimiterOptions
        {
            Shadow = Shadow ? 1u : 0u,
            OnError = Marshal.StringToCoTaskMemUTF8(onError?.ToString()),
            Label = Marshal.StringToCoTaskMemUTF8(label),
        };
        try
        {
            Status.Check(
                Native.LimiterNew(name, rules, Store.Handle, options, out LimiterHandle handle, out nint error), error);
            return handle;
        }
        finally
        {
            Marshal.FreeCoTaskMem(options.OnError);
            Marshal.FreeCoTaskMem(options.Label);
        }
    }

    private KeysHandle StartListing(bool blocked)
    {
        Status.Check(Native.LimiterKeys(Handle, blocked ? 1u : 0u, out KeysHandle listing, out nint error), error);
        return listing;
    }

    private ReadOnlyCollection<Rule> ReadRules()
    {
        Status.Check(Native.LimiterRules(Handle, out nint json, out nint error), error);
        return Report.Take(json, static rules => rules.List(static rule => new Rule(rule)));
    }
}
