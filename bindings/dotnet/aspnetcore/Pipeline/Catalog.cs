using System.Runtime.CompilerServices;
using Microsoft.Extensions.Hosting;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>Turns one reading of an application's options and its endpoints' declarations into plans.</summary>
internal sealed class Catalog
{
    private readonly ConditionalWeakTable<Endpoint, Plan> _plans = [];
    private readonly SluicegateOptions _options;
    private readonly Store _store;
    private readonly Metrics _metrics;
    private readonly string _application;
    private readonly HashSet<string> _globalLabels = [];
    private readonly Plan _unrouted;
    private readonly Action<Exception>? _onMistake;
    private int _hasReported;

    public Catalog(SluicegateOptions options, Store store, Metrics metrics, IHostEnvironment host, Action<Exception>? onMistake)
    {
        (_options, _store, _metrics, _onMistake) = (options, store, metrics, onMistake);
        _application = _options.Application ?? $"{host.ApplicationName}/{host.EnvironmentName}";

        // The defaults and the named policies are checked even if no endpoint uses them yet.
        In("Sluicegate's options", () => Bind("", new RequestPolicy("unlimited"), new Scope("", "")));
        foreach (string name in _options.Policies.Keys)
        {
            In($"the policy \"{name}\"", () => BindNamed(name));
        }

        _unrouted = new Plan(_options.Global is { } global
            ? In("the global policy", () => Bind("global", global, new Scope("global", "global"), labels: _globalLabels))
            : null);
    }

    public Plan For(Endpoint? endpoint) => endpoint is null ? _unrouted : _plans.TryGetValue(endpoint, out Plan? plan) ? plan : Add(endpoint);

    /// <summary>
    /// For a mistake in the set-up that only a request can show. Under the first options it fails the request. A reload must
    /// fail none, so under later options it is logged, once.
    /// </summary>
    public void Report(InvalidOperationException mistake)
    {
        Action<Exception> log = _onMistake ?? throw mistake;
        if (Interlocked.Exchange(ref _hasReported, 1) == 0)
        {
            log(mistake);
        }
    }

    private static T In<T>(string place, Func<T> bind)
    {
        try
        {
            return bind();
        }
        catch (ConfigException error)
        {
            throw new ConfigException($"{place}: {error.Message}", error);
        }
    }

    private Plan Add(Endpoint endpoint) => _plans.GetValue(endpoint, it => In($"the endpoint \"{it}\"", () => Make(it)));

    private Plan Make(Endpoint endpoint)
    {
        Declaration? declaration = Declaration.Of(endpoint);
        bool isExempt = declaration is { IsExempt: true } || Uncounted.IsStaticAsset(endpoint);
        BoundPolicy? own = declaration switch
        {
            { Policy: RequestPolicy policy } => Bind("endpoint", policy, EndpointNames.Scope(endpoint), declaration.Message),
            { PolicyName: string name } => BindNamed(name, declaration.Message),
            _ => null,
        };
        return new Plan(isExempt ? null : _unrouted.Global, own, EndpointNames.Route(endpoint), isExempt);
    }

    private BoundPolicy BindNamed(string asked, string? message = null)
    {
        // Any letter case finds a policy, so its own spelling must be what names the counts.
        (string? name, RequestPolicy? policy) = _options.Policies.FirstOrDefault(it => it.Key.Equals(asked, StringComparison.OrdinalIgnoreCase));
        return policy is not null
            ? Bind(name, policy, new Scope(name, $"policy {name}"), message)
            : throw new ConfigException(
                $"there is no policy \"{asked}\": add it to SluicegateOptions.Policies, which has [{string.Join(", ", _options.Policies.Keys)}]");
    }

    /// <summary>Its limiters' labels are added to <paramref name="labels"/>, and differ from those that are there.</summary>
    private BoundPolicy Bind(string tag, RequestPolicy policy, Scope scope, string? message = null, HashSet<string>? labels = null)
    {
        labels ??= [.. _globalLabels];
        labels.UnionWith(policy.Limits.Select(static limit => limit?.InFlight is null ? limit?.Name ?? limit?.Limiter?.Rate?.Name : null).OfType<string>());
        IEnumerable<RequestLimit> limits = policy.Rules is null ? policy.Limits : policy.Limits.Prepend(new() { Rules = policy.Rules });
        BoundLimit[] bound =
        [
            .. limits.Select((limit, position) => new BoundLimit(
                limit ?? throw ConfigException.Null("a limit"), policy, _options, _store,
                scope.LimiterName(_application, position), () => scope.TakeLabel(labels))),
        ];
        return new BoundPolicy(tag, bound, policy, _options, message, _metrics);
    }
}
