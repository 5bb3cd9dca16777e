namespace Sluicegate.Tests;

internal static class InFlightTests
{
    private static readonly TimeSpan s_long = TimeSpan.FromMinutes(1);

    public static async Task UsingReleasesEvenWhenTheWorkThrows(Store store)
    {
        using var limiter = new InFlightLimiter("downloads", 1, store);
        Assert.Equal(("downloads", 1, store), (limiter.Name, limiter.Limit, limiter.Store));
        Assert.Throws<IOException>("False", () =>
        {
            using Lease lease = limiter.Acquire("a");
            throw new IOException($"{Slots.IsFree(limiter)}");
        });
        await Assert.ThrowsAsync<IOException>("Allowed = True, Reason = Ok, Limit = 1, Remaining = 0, Degraded = False", async () =>
        {
            await using Lease lease = await limiter.AcquireAsync("a");
            throw new IOException($"{lease}");
        });
        Assert.True(Slots.IsFree(limiter));
    }

    public static async Task AnEndlessWaitMovesAManualClock(Store store, Api api)
    {
        using var limiter = new InFlightLimiter("downloads", 1, store, TimeSpan.FromDays(365), Timeout.InfiniteTimeSpan);
        using Lease first = limiter.Acquire("a");
        using Lease second = await api.Acquire(limiter, "a", Timeout.InfiniteTimeSpan);
        Assert.Equal((true, false), (second.Allowed, first.Renew()));
    }

    public static async Task AWaitEndsInARefusalACancellationOrTheFreedSlot(Api api)
    {
        foreach (string url in new[] { Stores.Url("shared"), Stores.Redis.Url() })
        {
            using var limiter = new InFlightLimiter("downloads", 1, url);
            using var source = new CancellationTokenSource();
            using Lease held = limiter.Acquire("a");
            Task cancelled = api.Acquire(limiter, "a", s_long, source.Token);
            Task<Lease> waiting = api.Acquire(limiter, "a", s_long);
            Assert.Equal(Reason.Limited, (await api.Acquire(limiter, "a", TimeSpan.FromMilliseconds(30))).Reason);

            await source.CancelAsync();
            await Assert.ThrowsAsync<OperationCanceledException>("", () => cancelled);
            Assert.True(!waiting.IsCompleted);
            await api.Release(held);
            using Lease next = await waiting;
            Assert.True(next.Allowed);
        }
    }

    public static async Task ASlotThatIsGrantedAfterACancellationIsGivenBack(Api api)
    {
        using var limiter = new InFlightLimiter("downloads", 1, Stores.Redis.Url(), lease: TimeSpan.FromHours(1));
        using var source = new CancellationTokenSource();
        Task acquiring = Task.CompletedTask;
        await limiter.Store.PingAsync();
        await Stores.Redis.WhileDown(async () =>
        {
            acquiring = api.Acquire(limiter, "a", default, source.Token);
            await Task.Delay(100);
            await source.CancelAsync();
        });
        await Assert.ThrowsAsync<OperationCanceledException>("", () => acquiring);
        await Assert.Eventually(() => Slots.IsFree(limiter));
    }

    public static async Task RacersNeverHoldMoreThanTheLimit(string url, Api api)
    {
        using var limiter = new InFlightLimiter("downloads", 2, url);
        int inFlight = 0;
        await Task.WhenAll(Enumerable.Range(0, 32).Select(async _ =>
        {
            using Lease lease = await api.Acquire(limiter, "a", s_long);
            Assert.True(lease.Allowed && Interlocked.Increment(ref inFlight) <= 2);
            await Task.Delay(1);
            Interlocked.Decrement(ref inFlight);
            await Task.WhenAll(Task.Run(() => api.Release(lease)), Task.Run(() => api.Renew(lease)), api.Release(lease));
        }));
        using Lease last = limiter.Acquire("a");
        Assert.Equal(1, last.Remaining);
    }

    public static void ABadSettingIsQuoted(string url)
    {
        (Func<InFlightLimiter>, string)[] makers =
        [
            (() => new("downloads", -1, url), "not -1"),
            (() => new("downloads", 10_001, url), "not 10001"),
            (() => new(null!, 1, url), "must not be null"),
            (() => new("down\0loads", 1, url), "NUL"),
            (() => new("downloads", 1, (Store)null!), "must not be null"),
            (() => new("downloads", 1, url, lease: TimeSpan.Zero), "at least 1 ms"),
            (() => new("downloads", 1, url, lease: Timeout.InfiniteTimeSpan), "-1000"),
            (() => new("downloads", 1, url, lease: TimeSpan.FromDays(367)), "366 days"),
            (() => new("downloads", 1, url, maxHold: TimeSpan.Zero), "max_hold must be at least 1 ms"),
            (() => new("downloads", 1, url, onError: (OnError)99), "99"),
        ];
        foreach (var (make, cause) in makers)
        {
            Assert.Throws<ConfigException>(cause, () => make().Dispose());
        }
    }

    public static async Task ABadArgumentTakesNothing(Store store, Api api)
    {
        using var limiter = new InFlightLimiter("downloads", 1, store);
        await Assert.ThrowsAsync<ConfigException>("must not be null", () => api.Acquire(limiter, default));
        await Assert.ThrowsAsync<ConfigException>("lone surrogate", () => api.Acquire(limiter, "a\ud800"));
        await Assert.ThrowsAsync<ConfigException>("65537", () => api.Acquire(limiter, new byte[65_537]));
        await Assert.ThrowsAsync<ConfigException>("0 or more", () => api.Acquire(limiter, "a", TimeSpan.FromSeconds(-1)));
        await Assert.ThrowsAsync<ConfigException>("366 days", () => api.Acquire(limiter, "a", TimeSpan.FromDays(367)));
        Assert.True(Slots.IsFree(limiter));
    }
}
