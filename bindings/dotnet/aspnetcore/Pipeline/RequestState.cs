using Microsoft.Net.Http.Headers;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>What limits have done with a request. It is a feature, and so lasts through a re-execution.</summary>
internal sealed class RequestState(HttpResponse response)
{
    private KeyValuePair<string, string>[] _headers = [];

    /// <summary>The options that it is served under, whatever is reloaded meanwhile.</summary>
    public Catalog? Catalog { get; set; }

    public bool HasPassedGlobal { get; set; }

    /// <summary>The endpoint that the request was let through to.</summary>
    public Endpoint? Cleared { get; set; }

    /// <summary>What its gates have counted so far.</summary>
    public string Applied { get; set; } = "";

    /// <summary>What its handler has said in place of the response's status.</summary>
    public int? MarkedStatus { get; set; }

    public Decision? Decision { get; private set; }

    /// <summary>Those of all its gates, in order.</summary>
    public IReadOnlyList<ShadowResult> ShadowResults { get; private set; } = [];

    public static RequestState Of(HttpContext context)
    {
        if (context.Features.Get<RequestState>() is not RequestState state)
        {
            context.Features.Set(state = new RequestState(context.Response));
        }

        return state;
    }

    public void AddShadowResults(IReadOnlyList<ShadowResult>? results)
    {
        if (results is not null)
        {
            ShadowResults = ShadowResults.Count == 0 ? results : [.. ShadowResults, .. results];
        }
    }

    /// <summary>An inner policy's headers and decision replace an outer one's. Its gate has made the headers describe the tightest limit of both.</summary>
    public void Show(KeyValuePair<string, string>[] headers, Decision? decision)
    {
        Decision = decision ?? Decision;
        if (headers.Length == 0)
        {
            return;
        }

        if (_headers.Length == 0)
        {
            // The exception handler would clear headers that were set now, and an output cache would keep them.
            response.OnStarting(SendHeaders);
        }

        _headers = headers;
    }

    /// <summary>It may be called again.</summary>
    public Task SendHeaders()
    {
        foreach ((string name, string value) in _headers)
        {
            response.Headers[name] = name == HeaderNames.AccessControlExposeHeaders
                ? string.Join(", ", response.Headers.GetCommaSeparatedValues(name).Union(value.Split(", "), StringComparer.OrdinalIgnoreCase))
                : value;
        }

        return Task.CompletedTask;
    }
}
