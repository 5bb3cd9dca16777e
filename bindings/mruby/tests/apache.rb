# A stand-in for the part of mod_mruby that examples/apache-mruby uses. As there, every object reads the
# one request that is being served.
class Apache
  OK = 0
  DECLINED = -1
  HTTP_OK = 200
  HTTP_SERVICE_UNAVAILABLE = 503

  class << self
    attr_reader :request, :log

    def serve(request)
      @request = { status: HTTP_OK, filetype: Finfo::APR_REG, sub_request: false }.merge(request)
      @request.merge!(notes: {}, headers_out: {})
      @log = []
      @status = OK
    end

    def return(status)
      @status = status
    end

    # mod_mruby keeps one status for the process, and reads it after it unlocks. Under a threaded MPM the next
    # script can start in between, so any request may get this status, and its own request may not.
    def finish
      raise "another request could get the status #{@status}" unless [OK, DECLINED].include?(@status)

      [request[:notes], request[:headers_out], log]
    end

    def errlogger(level, message)
      @log << level << message
    end
  end

  # The request's variables.
  class Env
    # mod_mruby adds the CGI variables here, for which Apache looks up PATH_INFO with a subrequest. If that
    # runs a script, it waits for the mutex that the caller holds.
    def initialize
      raise 'deadlock: a subrequest began inside a script' if Apache.request[:path_info]
    end

    def [](name)
      Apache.request[:id] if name == 'UNIQUE_ID'
    end
  end

  # What the request's file is.
  class Finfo
    APR_NOFILE = 0
    APR_REG = 1

    def filetype
      Apache.request[:filetype]
    end
  end

  # The request.
  class Request
    def filename
      Apache.request[:filename]
    end

    def status
      Apache.request[:status]
    end

    def sub_request?
      Apache.request[:sub_request]
    end

    def notes
      Apache.request[:notes]
    end

    def headers_out
      Apache.request[:headers_out]
    end

    def finfo
      Finfo.new
    end
  end
end
