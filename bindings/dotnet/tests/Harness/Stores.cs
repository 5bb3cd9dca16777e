namespace Sluicegate.Tests;

/// <summary>The stores that the tests run on.</summary>
internal static class Stores
{
    private static readonly Dictionary<string, Func<string>> s_urls = new()
    {
        ["memory"] = () => $"memory://{Guid.NewGuid():N}",
        ["shared"] = () => $"shared://{Files.Temporary()}",
    };

    private static readonly Lazy<Server> s_redis = new(() => new Server("redis"));

    public static IEnumerable<string?> LocalKinds => s_urls.Keys;

    public static IEnumerable<string?> Kinds => [.. LocalKinds, "redis"];

    /// <summary>One server for all tests. A test that stops it must leave it running again.</summary>
    public static Server Redis => s_redis.Value;

    /// <summary>The URL of an empty local store, without options.</summary>
    public static string Url(string kind) => s_urls[kind]();

    public static Store OpenOnManualClock(string kind) =>
        new(kind == "redis" ? Redis.Url($"{Server.LongTimeout}&clock=manual") : $"{Url(kind)}?clock=manual");

    public static void StopServer()
    {
        if (s_redis.IsValueCreated)
        {
            Redis.Dispose();
        }
    }
}
