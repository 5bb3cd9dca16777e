using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

/// <summary>An application on Kestrel, on a free loopback port, and a client for it.</summary>
internal sealed class Site(WebApplication app) : IAsyncDisposable
{
    private readonly HttpClient _client = new(new SocketsHttpHandler { UseProxy = false }) { BaseAddress = new Uri(app.Urls.Single()) };

    public IServiceProvider Services => app.Services;

    public Uri Address => _client.BaseAddress!;

    public static WebApplicationBuilder Builder()
    {
        WebApplicationBuilder builder = WebApplication.CreateEmptyBuilder(new WebApplicationOptions());
        builder.WebHost.UseKestrelCore().UseUrls("http://127.0.0.1:0");
        builder.Services.AddRouting();
        return builder;
    }

    /// <summary>One that has our middleware first, and by default a store of its own on a manual clock.</summary>
    public static Task<Site> Limited(Action<WebApplication> map, Action<SluicegateOptions>? configure = null, Action<WebApplicationBuilder>? add = null) =>
        Start(app => map((WebApplication)app.UseSluicegate()), configure, add);

    /// <summary>One that has our services, and only the middleware that it is given.</summary>
    public static Task<Site> Start(Action<WebApplication> map, Action<SluicegateOptions>? configure = null, Action<WebApplicationBuilder>? add = null) =>
        Bare(map, builder =>
        {
            builder.Services.AddSluicegate(options => options.Store = "memory://?clock=manual").AddSluicegate(configure);
            add?.Invoke(builder);
        });

    /// <summary>An exception is answered with 500 and its message.</summary>
    public static async Task<Site> Bare(Action<WebApplication> map, Action<WebApplicationBuilder>? add = null, WebApplicationBuilder? builder = null)
    {
        builder ??= Builder();
        builder.Services.AddTransient<IStartupFilter, ErrorReport>();
        add?.Invoke(builder);
        WebApplication app = builder.Build();
        try
        {
            map(app);
            await app.StartAsync();
            return new Site(app);
        }
        catch
        {
            await app.DisposeAsync();
            throw;
        }
    }

    /// <summary>Sends a request that is written as <c>[METHOD ]/path[ as USER]</c>, and then a line for each header.</summary>
    public async Task<HttpResponseMessage> Send(string request, CancellationToken cancellationToken = default)
    {
        string[] lines = request.Split('\n');
        string[] parts = lines[0].Split(" as ");
        string[] line = parts[0].Split(' ');
        using var message = new HttpRequestMessage(new HttpMethod(line.Length > 1 ? line[0] : "GET"), line[^1]);
        message.Headers.Add("X-User", parts[1..]);
        foreach (string[] header in lines[1..].Select(header => header.Split(": ", 2)))
        {
            message.Headers.Add(header[0], header[1]);
        }

        return await _client.SendAsync(message, cancellationToken);
    }

    /// <summary>The statuses of requests that are sent one after another.</summary>
    public async Task<string> Statuses(params string[] requests)
    {
        var statuses = new List<int>();
        foreach (string request in requests)
        {
            using HttpResponseMessage response = await Send(request);
            statuses.Add((int)response.StatusCode);
        }

        return string.Join(' ', statuses);
    }

    /// <summary>The status, the headers and the body.</summary>
    public async Task<string> Text(string request)
    {
        using HttpResponseMessage response = await Send(request);
        return $"{(int)response.StatusCode}\n{response.Headers}{await response.Content.ReadAsStringAsync()}";
    }

    public async ValueTask DisposeAsync()
    {
        _client.Dispose();
        await app.StopAsync();
        await app.DisposeAsync();
    }

    private sealed class ErrorReport : IStartupFilter
    {
        public Action<IApplicationBuilder> Configure(Action<IApplicationBuilder> next) => app => next(app.Use(async (context, inner) =>
        {
            try
            {
                await inner(context);
            }
            catch (InvalidOperationException error)
            {
                context.Response.StatusCode = 500;
                await context.Response.WriteAsync(error.Message);
            }
        }));
    }
}
