using System.Diagnostics.CodeAnalysis;
using Sluicegate.Interop;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>A limit that has been checked, with its defaults filled in and its limiter made.</summary>
internal sealed class BoundLimit
{
    private const long MaxCost = 1_000_000_000_000;

    private readonly Func<HttpContext, ValueTask<AnyLimiter?>>? _choose;
    private readonly Func<HttpContext, ValueTask<string?>>? _key;
    private readonly Func<HttpContext, ValueTask<long>>? _cost;
    private readonly bool _perUser;
    private readonly Delegate? _givenKey;

    [SuppressMessage("Reliability", "CA2000", Justification = "Endpoints come and go unannounced, so a limiter goes when it is collected.")]
    public BoundLimit(RequestLimit limit, RequestPolicy policy, SluicegateOptions options, Store store, string defaultName, Func<string> takeLabel)
    {
        LimitSettings[] layers = [limit, policy, options];
        T? Nearest<T>(Func<LimitSettings, T?> setting) => layers.Select(setting).FirstOrDefault(static value => value is not null);

        _key = Nearest(static it => Callback.Either(nameof(it.Key), it.Key, it.KeyAsync));
        _givenKey = Nearest(static it => (Delegate?)it.Key ?? it.KeyAsync);
        _cost = Nearest(CostIn);
        (_perUser, PerRoute) = (Nearest(static it => it.PerUser) ?? false, Nearest(static it => it.PerRoute) ?? false);
        _choose = Callback.Either(nameof(limit.Choose), limit.Choose, limit.ChooseAsync);

        (string name, bool shadow, OnError? onError) =
            (limit.Name ?? defaultName, Nearest(static it => it.Shadow) ?? false, Nearest(static it => it.OnError));
        Limiter = (limit.Rules, limit.InFlight, limit.Limiter, _choose) switch
        {
            (string rules, null, null, null) => new Limiter(name, rules, store, shadow, onError, limit.Name ?? takeLabel()),
            (null, long slots, null, null) => new InFlightLimiter(name, slots, store, shadow: shadow, onError: onError),
            (null, null, not null, null) or (null, null, null, not null) => limit is { Name: null, Shadow: null, OnError: null }
                ? limit.Limiter
                : throw new ConfigException("a limiter that you made has its own Name, Shadow and OnError: set them there"),
            _ => throw new ConfigException("a limit takes exactly one of Rules, InFlight, Limiter and Choose"),
        };
    }

    /// <summary>Null if each request chooses.</summary>
    public AnyLimiter? Limiter { get; }

    public bool PerRoute { get; }

    /// <summary>Whether both find a request's key in the same way.</summary>
    public bool HasKeyOf(BoundLimit other) => Equals(_givenKey, other._givenKey) && _perUser == other._perUser;

    /// <summary>What is known of it before there is a request. The number stands for its key.</summary>
    public Part Declared(int key) => (Limiter?.ToPart(null, 1, PerRoute) ?? default) with { Key = key };

    /// <summary>Null if the request has no limiter.</summary>
    public async ValueTask<(AnyLimiter Limiter, Part Part)?> ApplyTo(HttpContext context)
    {
        if ((Limiter ?? await _choose!(context)) is not AnyLimiter limiter)
        {
            return null;
        }

        string? key = (_key is null ? null : await _key(context)) ?? (_perUser ? await UserKey.Of(context) : null);
        return (limiter, limiter.ToPart(key, _cost is null || limiter.Rate is null ? 1 : await _cost(context), PerRoute));
    }

    private static Func<HttpContext, ValueTask<long>>? CostIn(LimitSettings settings) =>
        (settings.Cost, Callback.Either(nameof(settings.CostOf), settings.CostOf, settings.CostOfAsync)) switch
        {
            (null, var function) => function,
            (_, not null) => throw new ConfigException("both Cost and CostOf are set: keep one"),
            (long cost and >= 0 and <= MaxCost, _) => _ => new ValueTask<long>(cost),
            (long cost, _) => throw new ConfigException($"Cost is {cost}: write a number from 0 to 10^12"),
        };
}
