using System.Diagnostics.CodeAnalysis;
using Microsoft.AspNetCore.Routing;
using Microsoft.Extensions.Configuration;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Options;
using Microsoft.Extensions.Primitives;
using Sluicegate.Interop;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>The catalog that is in force. A change of configuration replaces it, once the new one has passed the checks of start-up.</summary>
/// <remarks>
/// An old catalog is never disposed: the requests in flight still use its limiters, which go when they are collected.
/// <see cref="IOptionsMonitor{TOptions}"/> won't do here, because it throws for invalid options before any listener hears of them.
/// </remarks>
internal sealed class LiveCatalog : IDisposable
{
    private readonly object _lock = new();
    private readonly IServiceProvider _services;
    private readonly LogRelay _log;
    private readonly IOptionsChangeTokenSource<SluicegateOptions>[] _sources;
    private readonly IChangeToken[] _firstTokens;
    private readonly string? _storeUrl;
    private readonly List<IDisposable> _subscriptions = [];
    private ConfigurationFiles? _files;
    private volatile Catalog _current;
    private bool _isDisposed;

    public LiveCatalog(
        IServiceProvider services, IOptions<SluicegateOptions> options, IEnumerable<IOptionsChangeTokenSource<SluicegateOptions>> sources, LogRelay log)
    {
        (_services, _log, _sources) = (services, log, [.. sources.Where(static source => string.IsNullOrEmpty(source.Name))]);
        _firstTokens = Tokens();
        _storeUrl = options.Value.Store;
        _current = Make(options.Value, onMistake: null);
        FirstGlobal = _current.For(null).Global;
    }

    public Catalog Current => _current;

    /// <summary>The global policy that the application started with.</summary>
    public BoundPolicy? FirstGlobal { get; }

    public bool CanChange => _sources.Length > 0;

    public bool HasMiddleware { get; set; }

    /// <summary>A request keeps the catalog that it first met.</summary>
    public Catalog Of(HttpContext context) => RequestState.Of(context).Catalog ??= _current;

    /// <summary>Checks every endpoint's limits, and from then on follows the configuration.</summary>
    public void Start()
    {
        Check(_current);
        if (!CanChange)
        {
            return;
        }

        _files = new ConfigurationFiles(_services.GetService<IConfiguration>(), onUnreadable: Reload);
        _subscriptions.AddRange(_sources.Select(source => ChangeToken.OnChange(source.GetChangeToken, Reload)));
        if (HaveChanged(_firstTokens))
        {
            Reload();
        }
    }

    public void Dispose()
    {
        lock (_lock)
        {
            _isDisposed = true;
        }

        _files?.Dispose();
        _subscriptions.ForEach(static subscription => subscription.Dispose());
    }

    private static bool HaveChanged(IChangeToken[] tokens) => Array.Exists(tokens, static token => token.HasChanged);

    private IChangeToken[] Tokens() => Array.ConvertAll(_sources, static source => source.GetChangeToken());

    private Catalog Make(SluicegateOptions options, Action<Exception>? onMistake) => new(
        options, _services.GetRequiredService<Store>(), _services.GetRequiredService<Metrics>(), _services.GetRequiredService<IHostEnvironment>(), onMistake);

    private void Check(Catalog catalog)
    {
        IEnumerable<Endpoint?> endpoints = _services.GetService<EndpointDataSource>()?.Endpoints ?? [];
        Plan[] plans = [.. endpoints.Append(null).Select(catalog.For)];
        if (!HasMiddleware && Array.Exists(plans, static plan => plan.IsLimited))
        {
            throw Omissions.NoMiddleware();
        }
    }

    [SuppressMessage("Design", "CA1031", Justification = "The application's own code makes the options, and may throw anything.")]
    private void Reload()
    {
        lock (_lock)
        {
            try
            {
                if (!_isDisposed)
                {
                    Replace();
                }
            }
            catch (Exception error)
            {
                _log.ConfigurationRejected(error.Message, error);
            }
        }
    }

    private void Replace()
    {
        IChangeToken[] tokens = Tokens();
        _files?.RequireReadable();
        SluicegateOptions options = _services.GetRequiredService<IOptionsFactory<SluicegateOptions>>().Create(Options.DefaultName);

        // Options that were read during another change may be half of each configuration. That change brings a reload of its own.
        _files?.RequireReadable();
        if (HaveChanged(tokens))
        {
            return;
        }

        bool hasOtherStore = options.Store != _storeUrl;
        if (hasOtherStore && options.Store is not null)
        {
            Status.Check(Native.StoreCheck(Setting.Required("the URL", options.Store), out _, out nint error), error);
        }

        Catalog catalog = Make(options, _log.SetUpMistake);
        Check(catalog);
        _current = catalog;
        if (hasOtherStore)
        {
            _log.StoreKept();
        }

        _log.ConfigurationReloaded();
    }
}
