using System.Runtime.CompilerServices;

namespace Sluicegate.Tests;

internal static class AttemptTests
{
    private const string Rules = "1/hour block=1m block_max=1d";

    public static async Task OnlyTheFirstEndDoesAnything(Store store, Api api)
    {
        using var limiter = new Limiter("login", Rules, store);
        Attempt right = await api.Attempt(limiter, "a"), refused = await api.Attempt(limiter, "a");
        await api.Succeed(refused);
        Assert.Equal((true, false, Reason.Limited), (right.Allowed, refused.Allowed, limiter.Peek("a").Reason));
        await api.Succeed(right);
        await api.Fail(right);
        await api.Abandon(right);

        Attempt wrong = await api.Attempt(limiter, "a");
        await api.Abandon(wrong);
        await api.Succeed(wrong);
        Assert.Equal((true, 1, Reason.Blocked), (wrong.Allowed, limiter.Usage("a")[0].Used, limiter.Peek("a").Reason));
        Assert.Equal(TimeSpan.FromMinutes(1), store.Inspect("login", "a")!.LastBlock);
    }

    public static async Task AnAttemptThatIsCollectedHasFailed(Store store)
    {
        [MethodImpl(MethodImplOptions.NoInlining)]
        static bool Forget(Limiter limiter) => limiter.Attempt("a").Allowed;

        using var limiter = new Limiter("login", Rules, store);
        Assert.True(Forget(limiter));
        GC.Collect();
        await Assert.Eventually(() => limiter.Peek("a").Reason == Reason.Blocked);
    }

    public static async Task AnAttemptThatIsCancelledInFlightHasFailed()
    {
        using var limiter = new Limiter("login", Rules, Stores.Redis.Url());
        using var cancel = new CancellationTokenSource();
        await Stores.Redis.WhileDown(async () =>
        {
            Task call = limiter.AttemptAsync("a", cancel.Token).AsTask();
            await cancel.CancelAsync();
            await Assert.ThrowsAsync<OperationCanceledException>("", () => call);
        });
        await Assert.Eventually(() => limiter.Peek("a").Reason == Reason.Blocked);
    }

    public static async Task EndingIsNoErrorWithoutTheStoreOrTheLimiter(Api api)
    {
        Attempt attempt;
        using (var limiter = new Limiter("login", Rules, Stores.Redis.Url()))
        {
            attempt = await api.Attempt(limiter, "a");
        }

        Assert.True(attempt.Allowed);
        await Stores.Redis.WhileDown(() => api.Succeed(attempt), frozen: false);
    }
}
