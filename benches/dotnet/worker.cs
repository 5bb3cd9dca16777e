// One .NET contender. `benches/driver/worker.py` is the other end. The peer comes with AspNetCore.

using System.Diagnostics;
using System.Globalization;
using System.Runtime.CompilerServices;
using System.Text.Json;
using System.Threading.RateLimiting;

var options = new JsonSerializerOptions(JsonSerializerDefaults.Web);
Job job = JsonSerializer.Deserialize<Job>(args[0], options)!;
long start = Stopwatch.GetTimestamp();
Count count = job.Contender == "sluicegate" ? Ours(job) : BuiltIn(job);
if (count(["first"]) != 1)
{
    throw new InvalidOperationException("the first call was refused");
}

double first = Stopwatch.GetElapsedTime(start).TotalNanoseconds;
string[] keys = JsonSerializer.Deserialize<string[]>(File.ReadAllBytes(job.Keys))!;
Answer(new { version = $"System.Threading.RateLimiting {Environment.Version}", loading = 0, first });
while (Console.ReadLine() is string line)
{
    if (line == "collect")
    {
        GC.Collect(GC.MaxGeneration, GCCollectionMode.Aggressive, blocking: true, compacting: true);
        Answer(new { });
        continue;
    }

    int[] span = Array.ConvertAll(line.Split(' '), number => int.Parse(number, CultureInfo.InvariantCulture));
    long before = GC.GetAllocatedBytesForCurrentThread();
    start = Stopwatch.GetTimestamp();
    int allowed = count(keys.AsSpan(span[0], span[1]));
    double nanos = Stopwatch.GetElapsedTime(start).TotalNanoseconds;
    long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
    Answer(new { nanos, allowed, allocated });
}

static void Answer(object answer) => Console.WriteLine(JsonSerializer.Serialize(answer));

// Not inlined, so that an assembly is loaded only for its own contender, and within the timing.
[MethodImpl(MethodImplOptions.NoInlining)]
static Count Ours(Job job)
{
    var limiter = new Sluicegate.Limiter(job.Name, job.Rules, job.Store);
    return keys =>
    {
        int allowed = 0;
        foreach (string key in keys)
        {
            allowed += limiter.Consume(key).Allowed ? 1 : 0;
        }

        return allowed;
    };
}

[MethodImpl(MethodImplOptions.NoInlining)]
static Count BuiltIn(Job job)
{
    var bucket = new TokenBucketRateLimiterOptions
    {
        TokenLimit = job.Limit,
        TokensPerPeriod = job.Limit,
        ReplenishmentPeriod = TimeSpan.FromSeconds(job.Seconds),
        AutoReplenishment = false,
    };
    // Made once: GetTokenBucketLimiter would allocate a closure in each call.
    Func<string, RateLimiter> make = _ => new TokenBucketRateLimiter(bucket);
    var limiter = PartitionedRateLimiter.Create<string, string>(key => RateLimitPartition.Get(key, make));
    return keys =>
    {
        int allowed = 0;
        foreach (string key in keys)
        {
            using RateLimitLease lease = limiter.AttemptAcquire(key);
            allowed += lease.IsAcquired ? 1 : 0;
        }

        return allowed;
    };
}

/// <summary>Decides on each key, and says how many were allowed.</summary>
internal delegate int Count(ReadOnlySpan<string> keys);

internal sealed record Job(string Contender, string Store, string Name, string Rules, int Limit, int Seconds, string Keys);
