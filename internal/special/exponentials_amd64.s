//go:build !purego

#include "textflag.h"
#include "vector_amd64.h"

FOUR(sign, 0x8000000000000000)
FOUR(two, 2.0)
FOUR(ln2, 0.6931471805599453)
FOUR(rootTwoLessOne, 0.41421356237309503)
FOUR(rootHalf, 0.7071067811865476)
FOUR(biasedRounder, 0x43380000000003ff) // the rounder, plus the bias of an exponent
FOUR(underflows, -746.0)
FOUR(overflows, 710.0)

// EXP sets Y3 to the exp of Y4, as 2ᵏ·exp(r) for the whole k that leaves r smallest. 2ᵏ is applied in two halves, so
// that the result overflows and underflows by itself. A NaN stays one. It uses Y4 to Y9.
#define EXP \
	VMOVUPD      underflows<>(SB), Y5 \
	VMAXPD       Y4, Y5, Y4 \
	VMOVUPD      rounder<>(SB), Y5 \
	VMOVAPD      Y5, Y7 \
	VFMADD231PD  log2E<>(SB), Y4, Y5 \
	VSUBPD       Y7, Y5, Y6 \
	VFMADD231PD  half<>(SB), Y6, Y7 \
	VFNMADD231PD ln2High<>(SB), Y6, Y4 \
	VFNMADD231PD ln2Low<>(SB), Y6, Y4 \
	VPSUBQ       Y7, Y5, Y5 \
	VPSLLQ       $52, Y5, Y5 \
	VPSLLQ       $52, Y7, Y7 \
	VPADDQ       one<>(SB), Y5, Y5 \
	VPADDQ       one<>(SB), Y7, Y7 \
	EXPONENTIAL \
	VMULPD       Y5, Y3, Y3 \
	VMULPD       Y7, Y3, Y3

// ANY_EXP sets Y3 to the exp of Y0.
#define ANY_EXP \
	VMOVUPD overflows<>(SB), Y5 \
	VMINPD  Y0, Y5, Y4 \
	EXP

// ADD_DOUBLE_ATANH adds 2·atanh(Y4) to Y3. It uses Y2 to Y9.
#define ADD_DOUBLE_ATANH \
	VMULPD       Y4, Y4, Y2 \
	VMULPD       Y2, Y2, Y8 \
	VBROADCASTSD ·doubleAtanh+64(SB), Y5 \
	STEP(·doubleAtanh+48, Y5) \
	STEP(·doubleAtanh+32, Y5) \
	STEP(·doubleAtanh+16, Y5) \
	STEP(·doubleAtanh+0, Y5) \
	VBROADCASTSD ·doubleAtanh+72(SB), Y6 \
	STEP(·doubleAtanh+56, Y6) \
	STEP(·doubleAtanh+40, Y6) \
	STEP(·doubleAtanh+24, Y6) \
	STEP(·doubleAtanh+8, Y6) \
	VFMADD231PD  Y2, Y6, Y5 \
	VFMADD231PD  Y4, Y5, Y3

// SOFTPLUS sets Y3 to max(x, 0) + log(1 + t), for x in Y0 and t = exp(−|x|). With m = 1 where t > √2 − 1 and else 0,
// log(1 + t) = m·log(2) + 2·atanh(s), where s = (t − m)/(t + 2 + m).
#define SOFTPLUS \
	VORPD        sign<>(SB), Y0, Y4 \
	EXP \
	VCMPPD       $14, rootTwoLessOne<>(SB), Y3, Y1 \
	VANDPD       one<>(SB), Y1, Y1 \
	VADDPD       two<>(SB), Y1, Y2 \
	VADDPD       Y3, Y2, Y2 \
	VSUBPD       Y1, Y3, Y3 \
	VDIVPD       Y2, Y3, Y4 \
	VXORPD       Y2, Y2, Y2 \
	VMAXPD       Y0, Y2, Y3 \
	VFMADD231PD  ln2<>(SB), Y1, Y3 \
	ADD_DOUBLE_ATANH

// LOG sets Y3 to the log of Y0, which is 2ᵏ·m for an m between √½ and √2: it is k·log(2) + 2·atanh((m − 1)/(m + 1)).
// Y0 must be positive, finite and not subnormal.
#define LOG \
	VPSUBQ       rootHalf<>(SB), Y0, Y1 \
	VPADDQ       one<>(SB), Y1, Y1 \
	VPSRLQ       $52, Y1, Y1 \
	VPSLLQ       $52, Y1, Y2 \
	VPSUBQ       Y2, Y0, Y2 \
	VPADDQ       one<>(SB), Y2, Y2 \
	VPADDQ       rounder<>(SB), Y1, Y1 \
	VSUBPD       biasedRounder<>(SB), Y1, Y1 \
	VMULPD       ln2<>(SB), Y1, Y3 \
	VSUBPD       one<>(SB), Y2, Y4 \
	VADDPD       one<>(SB), Y2, Y2 \
	VDIVPD       Y2, Y4, Y4 \
	ADD_DOUBLE_ATANH

// EACH applies a function from Y0 to Y3 to the CX numbers at BX, into AX. It masks the lanes past the last number.
#define EACH(FUNCTION) \
	JMP        test \
four: \
	VMOVUPD    (BX), Y0 \
	FUNCTION \
	VMOVUPD    Y3, (AX) \
	ADDQ       $32, AX \
	ADDQ       $32, BX \
test: \
	SUBQ       $4, CX \
	JG         four \
	NEGQ       CX \
	LEAQ       ·lastLanes(SB), DX \
	VMOVUPD    (DX)(CX*8), Y10 \
	VMASKMOVPD (BX), Y10, Y0 \
	FUNCTION \
	VMASKMOVPD Y3, Y10, (AX) \
	VZEROUPPER

// func expAVX2(out, xs *float64, count int)
TEXT ·expAVX2(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), AX
	MOVQ xs+8(FP), BX
	MOVQ count+16(FP), CX
	EACH(ANY_EXP)
	RET

// func softplusAVX2(out, xs *float64, count int)
TEXT ·softplusAVX2(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), AX
	MOVQ xs+8(FP), BX
	MOVQ count+16(FP), CX
	EACH(SOFTPLUS)
	RET

// func logAVX2(out, xs *float64, count int)
TEXT ·logAVX2(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), AX
	MOVQ xs+8(FP), BX
	MOVQ count+16(FP), CX
	EACH(LOG)
	RET
