namespace Sluicegate.Tests;

internal static class RemoteTests
{
    public static async Task TlsClusterAndMemcachedDecide()
    {
        foreach (string kind in new[] { "secure", "cluster", "memcached" })
        {
            using var server = new Server(kind);
            using var limiter = new Limiter("api", "2/hour", server.Url());
            Assert.Equal(
                (true, true, false),
                (limiter.Consume("a").Allowed, (await limiter.ConsumeAsync("a")).Allowed, (await limiter.ConsumeAsync("a")).Allowed),
                kind);
            using var slots = new InFlightLimiter("api", 1, limiter.Store);
            await using (Lease lease = await slots.AcquireAsync("a"))
            {
                Assert.Equal((true, true, false), (lease.Allowed, lease.Renew(), Slots.IsFree(slots)), kind);
            }

            Assert.True(Slots.IsFree(slots), kind);
            if (kind == "memcached")
            {
                Assert.Throws<ConfigException>("not 257", () => new InFlightLimiter("api", 257, limiter.Store).Dispose());
                await Assert.ThrowsAsync<StoreException>("keys", () => new Api(sync: false).Keys(limiter));
            }
        }
    }

    public static async Task CallsInFlightOutliveTheirLimiterAndAreGrantedExactlyTheLimit()
    {
        Task<Decision>[] calls = [];
        await Stores.Redis.WhileDown(() =>
        {
            using (var limiter = new Limiter("api", "700/hour", Stores.Redis.Url()))
            {
                calls = [.. Enumerable.Range(0, 2000).Select(_ => limiter.ConsumeAsync("a").AsTask())];
            }

            GC.Collect();
            GC.WaitForPendingFinalizers();
            Assert.True(!calls.Any(call => call.IsCompleted));
            return Task.CompletedTask;
        });
        Assert.Equal(700, (await Task.WhenAll(calls)).Count(decision => decision.Allowed));
    }

    public static async Task EveryTwinReturnsWhileTheServerIsFrozenAndCanBeCancelled()
    {
        using var limiter = new Limiter("api", "5/hour", Stores.Redis.Url());
        using var source = new CancellationTokenSource();
        using var slots = new InFlightLimiter("api", 5, limiter.Store);
        using Lease lease = slots.Acquire("a");
        await Stores.Redis.WhileDown(async () =>
        {
            Task[] tasks = Api.StartEveryTwin(limiter, slots, lease, source.Token);
            Assert.True(!tasks.Any(task => task.IsCompleted));
            await source.CancelAsync();
            await Assert.Eventually(() => tasks.All(task => task.IsCanceled));
        });
        Assert.True((await limiter.ConsumeAsync("b")).Allowed);
    }

    public static async Task EvenASynchronousContinuationRunsOnThePool()
    {
        using var limiter = new Limiter("api", "5/hour", Stores.Redis.Url());
        using var source = new CancellationTokenSource();
        Task<bool>[] onPool = [];
        await Stores.Redis.WhileDown(() =>
        {
            onPool =
            [
                .. from token in new[] { default, source.Token }
                   from call in new[] { limiter.ConsumeAsync("a", 1, token).AsTask(), limiter.WaitAsync("a", 1, null, token).AsTask() }
                   select call.ContinueWith(
                       _ => Thread.CurrentThread.IsThreadPoolThread,
                       CancellationToken.None,
                       TaskContinuationOptions.ExecuteSynchronously,
                       TaskScheduler.Default),
            ];
            return Task.CompletedTask;
        });
        Assert.Equal(4, (await Task.WhenAll(onPool)).Count(isOnPool => isOnPool));
    }

    public static async Task AWaitEndsInAnAdmissionThatIsKept(Api api)
    {
        using var limiter = new Limiter("api", "1/100ms; 5/day", Stores.Redis.Url());
        long first = limiter.Consume("a").At;
        Decision decision = await api.Wait(limiter, "a");
        Assert.True(decision.Allowed && decision.At >= first + 100_000);
        Assert.Equal(2, (await limiter.UsageAsync("a"))[1].Used);
    }

    public static async Task AWaitThatIsCancelledInItsSleepIsRefunded(Api api)
    {
        using var limiter = new Limiter("api", "1/day queue=1", Stores.Redis.Url());
        using var source = new CancellationTokenSource();
        Task wait = api.Wait(limiter, "a", 2, token: source.Token);
        await Assert.Eventually(() => limiter.Usage("a")[0].Used == 2);
        await source.CancelAsync();
        await Assert.ThrowsAsync<OperationCanceledException>("", () => wait);
        await Assert.Eventually(() => limiter.Usage("a")[0].Used == 0);
    }

    public static async Task AWaitThatIsCancelledWhileItsAdmissionIsInFlightIsRefunded()
    {
        // On a manual clock nobody queues, so the admission is the wait's first call.
        using Store store = Stores.OpenOnManualClock("redis");
        using var limiter = new Limiter("api", "5/day", store);
        using var source = new CancellationTokenSource();
        Task<Decision>? behind = null;
        await limiter.PeekAsync("a");
        await Stores.Redis.WhileDown(async () =>
        {
            Task wait = limiter.WaitAsync("a", 2, null, source.Token).AsTask();
            behind = limiter.PeekAsync("a").AsTask();
            await source.CancelAsync();
            await Assert.ThrowsAsync<OperationCanceledException>("", () => wait);
        });
        Assert.Equal(3, (await behind!).Remaining);
        await Assert.Eventually(() => limiter.Usage("a")[0].Used == 0);
    }
}
