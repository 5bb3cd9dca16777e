namespace Sluicegate.Tests;

/// <summary>Calls either the sync methods or their async forms, so that one test covers both.</summary>
internal sealed class Api(bool sync)
{
    public static IEnumerable<Api?> Both => [new(true), new(false)];

    public async Task<Decision> Consume(Limiter limiter, Key key, long cost = 1) =>
        sync ? limiter.Consume(key, cost) : await limiter.ConsumeAsync(key, cost);

    public async Task<Decision> Peek(Limiter limiter, Key key, long cost = 1) =>
        sync ? limiter.Peek(key, cost) : await limiter.PeekAsync(key, cost);

    public async Task<Decision> Reserve(Limiter limiter, Key key, long cost, TimeSpan maxWait) =>
        sync ? limiter.Reserve(key, cost, maxWait) : await limiter.ReserveAsync(key, cost, maxWait);

    public async Task<Decision> Charge(Limiter limiter, Key key, long cost) =>
        sync ? limiter.Charge(key, cost) : await limiter.ChargeAsync(key, cost);

    public async Task<Decision> ConsumeAll(params LimitItem[] items) =>
        sync ? Limiter.ConsumeAll(items) : await Limiter.ConsumeAllAsync(items);

    public Task<Decision> Wait(
        Limiter limiter, Key key, long cost = 1, TimeSpan? timeout = null, CancellationToken token = default) =>
        sync ? OnThread(() => limiter.Wait(key, cost, timeout, token)) : limiter.WaitAsync(key, cost, timeout, token).AsTask();

    public Task<Decision> WaitAll(LimitItem[] items, TimeSpan? timeout = null, CancellationToken token = default) =>
        sync ? OnThread(() => Limiter.WaitAll(items, timeout, token)) : Limiter.WaitAllAsync(items, timeout, token).AsTask();

    public async Task<Attempt> Attempt(Limiter limiter, Key key) => sync ? limiter.Attempt(key) : await limiter.AttemptAsync(key);

    public async Task<Attempt> AttemptAll(params LimitItem[] items) => sync ? Limiter.AttemptAll(items) : await Limiter.AttemptAllAsync(items);

    public Task Succeed(Attempt attempt) => sync ? Done(attempt.Succeed) : attempt.SucceedAsync().AsTask();

    public Task Fail(Attempt attempt) => sync ? Done(attempt.Fail) : attempt.FailAsync().AsTask();

    public Task Abandon(Attempt attempt) => sync ? Done(attempt.Dispose) : attempt.DisposeAsync().AsTask();

    public Task SetOverride(Limiter limiter, OverrideTarget target, string limit, TimeSpan? duration = null, string? note = null) =>
        sync ? Done(() => limiter.SetOverride(target, limit, duration, note)) : limiter.SetOverrideAsync(target, limit, duration, note).AsTask();

    public Task SetOverride(InFlightLimiter limiter, OverrideTarget target, long limit) =>
        sync ? Done(() => limiter.SetOverride(target, limit)) : limiter.SetOverrideAsync(target, limit).AsTask();

    public async Task<bool> RemoveOverride(Limiter limiter, OverrideTarget target) =>
        sync ? limiter.RemoveOverride(target) : await limiter.RemoveOverrideAsync(target);

    public async Task<bool> RemoveOverride(InFlightLimiter limiter, OverrideTarget target) =>
        sync ? limiter.RemoveOverride(target) : await limiter.RemoveOverrideAsync(target);

    public async Task<IReadOnlyList<LimitOverride>> GetOverrides(Limiter limiter) => sync ? limiter.GetOverrides() : await limiter.GetOverridesAsync();

    public async Task<IReadOnlyList<LimitOverride>> GetOverrides(InFlightLimiter limiter) =>
        sync ? limiter.GetOverrides() : await limiter.GetOverridesAsync();

    public Task Refund(Limiter limiter, Key key, long cost = 1, long? at = null) =>
        sync ? Done(() => limiter.Refund(key, cost, at)) : limiter.RefundAsync(key, cost, at).AsTask();

    public Task Block(Limiter limiter, Key key, TimeSpan duration) =>
        sync ? Done(() => limiter.Block(key, duration)) : limiter.BlockAsync(key, duration).AsTask();

    public Task Reset(Limiter limiter, Key key) => sync ? Done(() => limiter.Reset(key)) : limiter.ResetAsync(key).AsTask();

    public async Task<IReadOnlyList<RuleUsage>> Usage(Limiter limiter, Key key) =>
        sync ? limiter.Usage(key) : await limiter.UsageAsync(key);

    public async Task<List<Key>> Keys(Limiter limiter, bool blocked = false)
    {
        if (sync)
        {
            return [.. limiter.Keys(blocked)];
        }

        List<Key> keys = [];
        await foreach (Key key in limiter.KeysAsync(blocked))
        {
            keys.Add(key);
        }

        return keys;
    }

    public Task Ping(Store store) => sync ? Done(store.Ping) : store.PingAsync().AsTask();

    public async Task<StoreStats> Stats(Store store) => sync ? store.Stats() : await store.StatsAsync();

    public async Task<StoreRecord?> Inspect(Store store, string name, Key key) =>
        sync ? store.Inspect(name, key) : await store.InspectAsync(name, key);

    public Task<Lease> Acquire(InFlightLimiter limiter, Key key, TimeSpan timeout = default, CancellationToken token = default) =>
        sync ? OnThread(() => limiter.Acquire(key, timeout, token)) : limiter.AcquireAsync(key, timeout, token).AsTask();

    public async Task<bool> Renew(Lease lease) => sync ? lease.Renew() : await lease.RenewAsync();

    public Task Release(Lease lease) => sync ? Done(lease.Release) : lease.ReleaseAsync().AsTask();

    /// <summary>Starts every async form that takes a token and may ask the store, on the key "a".</summary>
    public static Task[] StartEveryTwin(Limiter limiter, InFlightLimiter slots, Lease lease, CancellationToken token) =>
    [
        limiter.ConsumeAsync("a", 1, token).AsTask(),
        limiter.PeekAsync("a", 1, token).AsTask(),
        limiter.ReserveAsync("a", 1, TimeSpan.Zero, token).AsTask(),
        limiter.ChargeAsync("a", 1, token).AsTask(),
        limiter.WaitAsync("a", 1, null, token).AsTask(),
        limiter.RefundAsync("a", 1, null, token).AsTask(),
        limiter.BlockAsync("a", TimeSpan.FromHours(1), token).AsTask(),
        limiter.ResetAsync("a", token).AsTask(),
        limiter.UsageAsync("a", token).AsTask(),
        limiter.KeysAsync(false, token).GetAsyncEnumerator(token).MoveNextAsync().AsTask(),
        Limiter.ConsumeAllAsync([new(limiter, "a")], token).AsTask(),
        Limiter.WaitAllAsync([new(limiter, "a")], null, token).AsTask(),
        limiter.AttemptAsync("a", token).AsTask(),
        Limiter.AttemptAllAsync([new(limiter, "a")], token).AsTask(),
        limiter.SetOverrideAsync(OverrideTarget.Key("other"), "1/s", null, null, token).AsTask(),
        limiter.RemoveOverrideAsync(OverrideTarget.Key("other"), token).AsTask(),
        limiter.GetOverridesAsync(token).AsTask(),
        limiter.Store.PingAsync(token).AsTask(),
        limiter.Store.InspectAsync("api", "a", token).AsTask(),
        slots.AcquireAsync("a", TimeSpan.Zero, token).AsTask(),
        lease.RenewAsync(token).AsTask(),
    ];

    /// <summary>Every operation that takes a key and a cost.</summary>
    public Func<Task>[] WithCost(Limiter limiter, Key key, long cost) =>
    [
        () => Consume(limiter, key, cost),
        () => Peek(limiter, key, cost),
        () => Reserve(limiter, key, cost, TimeSpan.Zero),
        () => Charge(limiter, key, cost),
        () => Refund(limiter, key, cost),
        () => Wait(limiter, key, cost),
        () => ConsumeAll(new LimitItem(limiter, key, cost)),
        () => WaitAll([new(limiter, key, cost)]),
        () => AttemptAll(new LimitItem(limiter, key, cost)),
    ];

    /// <summary>Every operation of a limiter that takes a key.</summary>
    public Func<Task>[] WithKey(Limiter limiter, Key key) =>
    [
        .. WithCost(limiter, key, 1),
        () => Block(limiter, key, TimeSpan.FromHours(1)),
        () => Attempt(limiter, key),
        () => Reset(limiter, key),
        () => Usage(limiter, key),
    ];

    public override string ToString() => sync ? "sync" : "async";

    public static Task<T> OnThread<T>(Func<T> work) =>
        Task.Factory.StartNew(work, CancellationToken.None, TaskCreationOptions.LongRunning, TaskScheduler.Default);

    private static Task Done(Action action)
    {
        action();
        return Task.CompletedTask;
    }
}
