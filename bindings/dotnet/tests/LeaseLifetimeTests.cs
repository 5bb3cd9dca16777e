using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Sluicegate.Tests;

internal static class LeaseLifetimeTests
{
    internal const string HolderFlag = "--hold";

    private static readonly TimeSpan s_leaseTime = TimeSpan.FromSeconds(1);

    public static async Task ABlockedProcessKeepsItsSlotUntilItIsKilled() => await Task.WhenAll(
        new[] { Stores.Url("shared"), Stores.Redis.Url() }.Select(async url =>
        {
            using var limiter = new InFlightLimiter("downloads", 1, url);
            using Process holder = Command.Start(Command.Self(HolderFlag, url));
            try
            {
                Assert.Equal("True", await holder.StandardOutput.ReadLineAsync());
                Assert.Equal(Reason.Limited, (await limiter.AcquireAsync("a", s_leaseTime * 1.5)).Reason);
            }
            finally
            {
                holder.Kill();
            }

            await Assert.Eventually(() => Slots.IsFree(limiter));
        }));

    public static async Task RenewalEndsAtMaxHold()
    {
        TimeSpan brief = TimeSpan.FromMilliseconds(30);
        using var limiter = new InFlightLimiter("downloads", 1, "memory://", lease: brief, maxHold: brief);
        using Lease lease = limiter.Acquire("a");
        await Assert.Eventually(() => Slots.IsFree(limiter));
        Assert.Equal((true, false), (lease.Allowed, lease.Renew()));
    }

    public static async Task ALeaseOutlivesItsLimiter(string url, Api api)
    {
        using var other = new InFlightLimiter("downloads", 1, url);
        var limiter = new InFlightLimiter("downloads", 1, url);
        Lease lease = await api.Acquire(limiter, "a");
        limiter.Dispose();
        await Assert.ThrowsAsync<ObjectDisposedException>("Sluicegate.InFlightLimiter", () => api.Acquire(limiter, "a"));
        Assert.Throws<ObjectDisposedException>("Sluicegate.Store", limiter.Store.Ping);
        Assert.Equal((true, false), (await api.Renew(lease), Slots.IsFree(other)));
        await api.Release(lease);
        Assert.True(Slots.IsFree(other));
    }

    public static void ACollectedLeaseIsReleased(string url)
    {
        using var limiter = new InFlightLimiter("downloads", 1, url);
        StrongBox<Lease?> box = Take(limiter);
        Collect();
        Assert.True(!Slots.IsFree(limiter));
        box.Value = null;
        Collect();
        Assert.True(Slots.IsFree(limiter));
    }

    public static async Task NeitherTheFinalizerNorAnAsyncReleaseWaitsForAFrozenServer()
    {
        using var limiter = new InFlightLimiter("downloads", 2, Stores.Redis.Url("timeout=1m"), lease: TimeSpan.FromHours(1));
        using var strict = new InFlightLimiter("downloads", 1, limiter.Store);
        StrongBox<Lease?> box = Take(limiter);
        Lease lease = limiter.Acquire("a");
        Task releasing = Task.CompletedTask;
        await Stores.Redis.WhileDown(async () =>
        {
            box.Value = null;
            await Task.Run(Collect).WaitAsync(TimeSpan.FromSeconds(40));
            releasing = lease.DisposeAsync().AsTask();
            Assert.True(!releasing.IsCompleted);
        });
        await releasing;
        await Assert.Eventually(() => Slots.IsFree(strict));
    }

    /// <summary>What the child process does.</summary>
    internal static int Hold(string url)
    {
        using var limiter = new InFlightLimiter("downloads", 1, url, s_leaseTime);
        using Lease lease = limiter.Acquire("a");
        Console.WriteLine(lease.Allowed);
        Console.ReadLine();
        return 0;
    }

    // Inlined, it could leave the lease in its caller's frame.
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static StrongBox<Lease?> Take(InFlightLimiter limiter) => new(limiter.Acquire("a"));

    private static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }
}
