using System.Reflection;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.HttpOverrides;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>What an application's <c>UseForwardedHeaders</c> reads, and whether a client could choose its address that way.</summary>
internal sealed record ProxySetting(string Header, bool TrustsEveryone)
{
    public const string UsualHeader = "X-Forwarded-For";

    /// <summary>As for our own setting, a larger <c>ForwardLimit</c> is not a count of real proxies.</summary>
    private const int MaxProxies = 9;

    /// <summary>
    /// Options that are passed to <c>UseForwardedHeaders</c> are not a service, so only the pipeline has them. If they can't be
    /// found, as after trimming, only the nearest hop is believed.
    /// </summary>
    public static ProxySetting Of(RequestDelegate pipeline)
    {
        var stages = new HashSet<object>(ReferenceEqualityComparer.Instance);
        AddStages(pipeline.Target, stages);
        ForwardedHeadersOptions[] found =
        [
            .. stages.OfType<ForwardedHeadersMiddleware>().SelectMany(ValuesIn).OfType<ForwardedHeadersOptions>()
                .Where(static options => options.ForwardedHeaders.HasFlag(ForwardedHeaders.XForwardedFor)),
        ];
        ForwardedHeadersOptions[] open = Array.FindAll(found, BelievesAnyAddress);

        // Two of them, such as the environment variable's and the application's, take a hop each from behind one proxy.
        bool isBounded = open.Length == 0 || (open.Length == 1 && open[0].ForwardLimit <= MaxProxies);
        return new((open.FirstOrDefault() ?? found.FirstOrDefault())?.ForwardedForHeaderName ?? UsualHeader, found.Length == 0 || !isBounded);
    }

    private static bool BelievesAnyAddress(ForwardedHeadersOptions options) =>
        options.KnownProxies.Count + options.KnownNetworks.Count == 0 || options.KnownNetworks.Any(static network => network.PrefixLength == 0);

    /// <summary>A stage is whatever holds a <see cref="RequestDelegate"/>: a middleware, a closure, or a branch's options.</summary>
    private static void AddStages(object? stage, HashSet<object> stages)
    {
        if (stage is null || !stages.Add(stage))
        {
            return;
        }

        foreach (object value in ValuesIn(stage))
        {
            bool isStage = FieldsOf(value.GetType()).Any(static field => field.FieldType == typeof(RequestDelegate));
            AddStages(isStage ? value : (value as RequestDelegate)?.Target, stages);
        }
    }

    private static IEnumerable<object> ValuesIn(object holder) => FieldsOf(holder.GetType()).Select(field => field.GetValue(holder)).OfType<object>();

    private static IEnumerable<FieldInfo> FieldsOf(Type? type) => type is null
        ? []
        : type.GetFields(BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly).Concat(FieldsOf(type.BaseType));
}
