package inbox

import "net/http"

func (h *Handler) showProblem(w http.ResponseWriter, _ *http.Request, p *problem) {
	http.Error(w, p.Message, p.Status)
}
