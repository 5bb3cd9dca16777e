namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>What the middleware has done with a request. It is a feature, and so lasts through a re-execution.</summary>
internal sealed class RequestState(HttpResponse response)
{
    private KeyValuePair<string, string>[] _headers = [];

    public bool HasPassedGlobal { get; set; }

    /// <summary>The endpoint that the request was let through to.</summary>
    public Endpoint? Cleared { get; set; }

    public Decision? Decision { get; private set; }

    /// <summary>An inner policy's headers and decision replace an outer one's.</summary>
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

    private Task SendHeaders()
    {
        foreach ((string name, string value) in _headers)
        {
            response.Headers[name] = value;
        }

        return Task.CompletedTask;
    }
}
