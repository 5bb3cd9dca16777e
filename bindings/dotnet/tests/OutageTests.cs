using System.Collections.Concurrent;

namespace Sluicegate.Tests;

internal static class OutageTests
{
    public static Task EachPolicyAnswersForAFrozenServer(Api api) => LiveThroughAnOutage(api, frozen: true);

    public static Task EachPolicyAnswersForAKilledServer(Api api) => LiveThroughAnOutage(api, frozen: false);

    public static async Task EachPolicyAnswersForALease(Api api)
    {
        using var store = new Store(Stores.Redis.Url("timeout=30s&clock=manual"));
        using var log = new Lines();
        async Task<Lease> Acquire(OnError onError)
        {
            using var limiter = new InFlightLimiter("api", 4, store, onError: onError);
            return await api.Acquire(limiter, "a");
        }

        async Task Expect(OnError onError, Reason reason, long remaining)
        {
            using Lease lease = await Acquire(onError);
            Assert.Equal((reason, true, remaining), (lease.Reason, lease.Degraded, lease.Remaining), $"{onError}");
        }

        using Lease denying = await Acquire(OnError.Deny), raising = await Acquire(OnError.Raise);
        await Stores.Redis.WhileDown(
            async () =>
            {
                await Expect(OnError.Local, Reason.Ok, 1);
                await Expect(OnError.Allow, Reason.Ok, 0);
                await Expect(OnError.Deny, Reason.StoreError, 0);
                await Assert.ThrowsAsync<StoreException>(store.Url, () => Acquire(OnError.Raise));
                Assert.True(await api.Renew(denying));
                await Assert.ThrowsAsync<StoreException>(store.Url, () => api.Renew(raising));
                await api.Release(raising);
                Assert.True(!await api.Renew(raising));
            },
            frozen: false);

        // No later test is to get this outage's lines.
        using var probe = new Limiter("api", "5/hour", store);
        await Assert.Eventually(() => !probe.Peek("a").Degraded && log.About("works again").Length > 0);
    }

    public static async Task NothingShowsAWrongPassword(Api api)
    {
        using var log = new Lines();
        using var limiter = new Limiter("api", "5/hour", WithPassword(Stores.Redis.Url()));
        Task call = Task.Run(() => api.Consume(limiter, "a"));
        await Assert.ThrowsAsync<StoreException>("password", () => call);
        await Assert.Eventually(() => log.About("password").Length == 1);
        string[] texts = [call.Exception!.ToString(), limiter.Store.ToString(), .. log.About("")];
        Assert.True(!texts.Any(text => text.Contains("hunter2", StringComparison.Ordinal)));
    }

    internal static string WithPassword(string url) => url.Replace("://", "://nobody:hunter2@", StringComparison.Ordinal);

    private static async Task LiveThroughAnOutage(Api api, bool frozen)
    {
        using var store = new Store(Stores.Redis.Url("timeout=200ms&clock=manual"));
        using var local = new Limiter("api", "5/hour", store);
        using var allowing = new Limiter("api", "5/hour", store, onError: OnError.Allow);
        using var denying = new Limiter("api", "5/hour", store, onError: OnError.Deny);
        using var raising = new Limiter("api", "5/hour", store, onError: OnError.Raise);
        using var log = new Lines();
        static (Reason, bool, long) Brief(Decision decision) => (decision.Reason, decision.Degraded, decision.Remaining);
        await Stores.Redis.WhileDown(
            async () =>
            {
                long start = Environment.TickCount64;
                Assert.Equal((Reason.Ok, true, 4), Brief(await api.Consume(local, "a")));
                Assert.Equal((Reason.Ok, true, 0), Brief(await api.Consume(allowing, "a")));
                Assert.Equal((Reason.StoreError, true, 0), Brief(await api.Consume(denying, "a")));
                await Assert.ThrowsAsync<StoreException>(store.Url, () => api.Consume(raising, "a"));
                await Assert.ThrowsAsync<StoreException>(store.Url, () => api.Wait(raising, "a"));
                Assert.True(Environment.TickCount64 - start < 20_000);
                Assert.Equal(3, (await api.Stats(store)).Degraded);
            },
            frozen);

        await Assert.Eventually(() => !api.Peek(denying, "b").Result.Degraded);
        await Assert.Eventually(() => log.About("works again").Length > 0);
        Assert.Equal(2, log.About(store.Url).Length);
        Assert.Contains("is failing", log.About(store.Url)[0]);
        Assert.True(log.CameOnThePool);
    }

    private sealed class Lines : IDisposable
    {
        private readonly ConcurrentQueue<string> _lines = new();

        public Lines() => StoreLog.Warning += Add;

        public bool CameOnThePool { get; private set; } = true;

        public string[] About(string words) => [.. _lines.Where(line => line.Contains(words, StringComparison.Ordinal))];

        public void Dispose() => StoreLog.Warning -= Add;

        private void Add(string line)
        {
            CameOnThePool &= Thread.CurrentThread.IsThreadPoolThread;
            _lines.Enqueue(line);
        }
    }
}
