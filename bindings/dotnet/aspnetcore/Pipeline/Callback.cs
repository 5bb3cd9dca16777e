namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>Makes one function of a setting that comes in several forms.</summary>
internal static class Callback
{
    public static Func<HttpContext, ValueTask<T>>? Either<T>(string name, Func<HttpContext, T>? now, Func<HttpContext, ValueTask<T>>? later) =>
        now is null ? later
        : later is null ? context => new ValueTask<T>(now(context))
        : throw new ConfigException($"both {name} and {name}Async are set: keep one");
}
