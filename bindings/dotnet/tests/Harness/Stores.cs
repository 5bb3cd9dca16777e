namespace Sluicegate.Tests;

/// <summary>The stores that the tests run on.</summary>
internal static class Stores
{
    private static readonly Dictionary<string, Func<string>> s_urls = new()
    {
        ["memory"] = () => $"memory://{Guid.NewGuid():N}",
        ["shared"] = () => $"shared://{Files.Temporary()}",
    };

    public static IEnumerable<string?> Kinds => s_urls.Keys;

    /// <summary>The URL of an empty store, without options.</summary>
    public static string Url(string kind) => s_urls[kind]();
}
