namespace Sluicegate.Tests;

internal static class AllocationTests
{
    public static void DecisionsAllocateNothing(string url)
    {
        using var store = new Store($"{url}?clock=manual");
        using var limiter = new Limiter("api", "100/hour", store);
        using var other = new Limiter("other", "100/hour", store);
        Func<Key, Decision>[] calls =
        [
            key => limiter.Consume(key),
            key => limiter.Peek(key),
            key => limiter.Reserve(key, 1, TimeSpan.Zero),
            key => limiter.Charge(key, 1),
            key => Finished(limiter.ConsumeAsync(key)),
            key => Finished(limiter.PeekAsync(key)),
            key => Finished(limiter.ReserveAsync(key, 1, TimeSpan.Zero)),
            key => Finished(limiter.ChargeAsync(key, 1)),
            key => Limiter.ConsumeAll([new(limiter, key), new(other, key)]),
            key => Finished(Limiter.ConsumeAllAsync([new(limiter, key), new(other, key)])),
        ];
        limiter.SetOverride(OverrideTarget.Prefix("trial:"), "50/minute; 70/day");
        Key[] keys = ["user_123", "trial:1", "żółć", new string('x', 1000), 42, ulong.MaxValue, new byte[] { 1, 2 }];
        for (int call = 0; call < calls.Length; call++)
        {
            foreach (Key key in keys)
            {
                limiter.Reset(key);
                other.Reset(key);
                calls[call](key);

                // Enough for both admissions and refusals.
                long before = GC.GetAllocatedBytesForCurrentThread();
                for (int i = 0; i < 200; i++)
                {
                    calls[call](key);
                }

                Assert.Equal(0, GC.GetAllocatedBytesForCurrentThread() - before, $"what call {call} allocates for {key}");
            }
        }
    }

    private static Decision Finished(ValueTask<Decision> task) =>
        task.IsCompletedSuccessfully ? task.Result : throw new InvalidOperationException("a local store must answer at once");
}
